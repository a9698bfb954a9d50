// A module hook that lets the conformance suite load on Node before 22. The suite imports
// `globSync` from `fs`, but calls it only for reports that these tests don't ask for.
const standIn = 'export * from "node:fs"; export { default } from "node:fs"; export let globSync;';

export function resolve(specifier, context, next) {
  if (specifier !== "fs") return next(specifier, context);
  return { url: `data:text/javascript,${encodeURIComponent(standIn)}`, shortCircuit: true };
}
