import { call } from "../core/api.js";
import { h } from "../core/dom.js";
import { shortId } from "../core/format.js";
import { go } from "../core/route.js";
import { choice, field, form, openDialog, row, submit } from "../core/widgets.js";

/** @param {string} context @param {string} commit */
export function openBranch(context, commit) {
  const name = h("input", { required: true, placeholder: "what-if" });
  const ttl = choice({
    "": "Until it is deleted",
    "1h": "An hour after its last write",
    "24h": "A day after its last write",
  });
  const create = async () => {
    await call("branch", { context, name: name.value, rev: commit, ttl: ttl.value || undefined });
    dialog.close();
    go({ context, rev: name.value });
  };
  const dialog = openDialog(
    `Branch from ${shortId(commit)}`,
    form("lines", create, field("Name", name), field("Keep it", ttl), row(submit("Create branch"))),
  );
}
