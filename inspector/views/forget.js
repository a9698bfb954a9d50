import { call } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { counted } from "../core/format.js";
import {
  Actions,
  badge,
  choice,
  field,
  form,
  growing,
  hint,
  openDialog,
  row,
  submit,
} from "../core/widgets.js";

/** @param {Api.ForgottenEntry} reach */
const reachCard = ({
  context,
  values_removed,
  values_redacted,
  messages,
  facts = [],
  copies_left,
  names_left = [],
}) =>
  h(
    "div",
    "card",
    h("h3", "key", context),
    `${counted(values_removed, "value")} removed and ${counted(values_redacted, "value")} cut, in ${counted(messages, "message")} and ${counted(facts.length, "fact")}.`,
    growing(facts, (key) => badge(key, "bad"), "row"),
    copies_left > 0 &&
      h(
        "p",
        "notice warn",
        `${counted(copies_left, "value")} will keep a near match, such as a longer word or a short value's text.`,
      ),
    names_left.length > 0 &&
      h("p", "notice warn", `These names hold the text, and will stay: ${names_left.join(", ")}`),
  );

/** Nothing can be forgotten here before its reach has been shown. @param {string} context @param {() => void} onDone */
export function openForget(context, onDone, key = "") {
  const what = choice({ text: "Every copy of a text", key: "Every version of a fact" });
  if (key) what.value = "key";
  const subject = h("input", { required: true, value: key, autocomplete: "off" });
  const prefix = h("input", { placeholder: "Only this context" });
  const grace = choice({
    later: "After 24 hours; it can be restored until then",
    now: "Now, for good",
  });
  const reason = h("input");
  const preview = h("div", { class: "lines", role: "status" });
  let edits = 0;

  const showReach = async () => {
    const request = {
      ...(prefix.value ? { prefix: prefix.value } : { context }),
      [what.value]: subject.value,
    };
    const editsBefore = edits;
    const plan = await call("forget", { ...request, dry_run: true });
    if (edits !== editsBefore) return;
    const actions = new Actions();
    const forget = async () => {
      await call("forget", { ...request, reason: reason.value, now: grace.value === "now" });
      dialog.close();
      onDone();
    };
    fill(
      preview,
      hint(
        plan.contexts > 0
          ? `It reaches every branch and commit of ${counted(plan.contexts, "context")}.`
          : "Nothing holds it.",
      ),
      growing(plan.receipts, reachCard),
      plan.contexts > 0 && [
        field("Erase for good", grace),
        field("Reason", reason),
        row(actions.button("Forget", forget, "danger")),
      ],
      actions.failure,
    );
  };
  const question = form(
    "lines",
    showReach,
    field("What", what),
    field("Text or key", subject),
    field("In every context under", prefix),
    row(submit("Preview the reach")),
  );
  question.oninput = () => {
    edits++;
    fill(preview);
  };
  const dialog = openDialog("Forget something", question, preview);
}
