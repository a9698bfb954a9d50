import js from "@eslint/js";

const globals = (names) => Object.fromEntries(names.split(" ").map((name) => [name, false]));

export default [
  js.configs.recommended,
  // tsc knows the browser's names.
  { files: ["inspector/**"], rules: { "no-undef": "off" } },
  {
    files: ["*.js"],
    languageOptions: {
      globals: globals(
        "URL URLSearchParams console document fetch performance process requestAnimationFrame setTimeout window",
      ),
    },
  },
];
