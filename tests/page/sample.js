// A made-up support conversation with something for every view.

const POLICY = `
fields:
  task:
    order_id: {type: string, required: true}
    refund_amount: {type: number, critical: true}
`;

export async function writeSample(daemon, context = "support/4821") {
  const commit = (more) => daemon.call("commit", { context, author: "agent", ...more });
  const say = (content, set) => commit({ append: [{ role: "user", content }], set });
  const reply = (content, more) =>
    daemon.reply(context, content, { author: "agent", budget: 700, ...more });

  await commit({
    append: [{ role: "system", content: "You are the returns desk of a tea shop. Be brief." }],
  });
  await daemon.call("policy/set", { context, policy: POLICY, author: "operator" });
  await say("My teapot arrived with a cracked lid. The order is TP20481177.", {
    order_id: { value: "TP20481177", source: "user:chat" },
    return_window: { value: "14 days", source: "web:old-faq", confidence: 0.6 },
    courier_slot: { value: "09:00", source: "api:courier", ttl: "1ms" },
  });
  await new Promise((swept) => setTimeout(swept, 500));
  await reply("I'm sorry about that. Would you like a new lid, or a refund?");
  await daemon.call("branch", { context, name: "check-stock" });
  await commit({
    branch: "check-stock",
    message: "Ask the warehouse",
    set: { lid_in_stock: { value: false, source: "api:warehouse", kind: "api" } },
  });
  await say("A refund, in euros please.", {
    currency: { value: "EUR", source: "user:chat", kind: "preference", ttl: "24h" },
  });
  await daemon.call("merge", { context, rev: "check-stock", author: "agent" });
  const lookUp = { name: "get_order", arguments: '{"order_id":"TP20481177"}' };
  await commit({
    message: "Look the order up",
    append: [
      {
        role: "assistant",
        content: null,
        tool_calls: [{ id: "c1", type: "function", function: lookUp }],
      },
      {
        role: "tool",
        tool_call_id: "c1",
        name: "get_order",
        content: '{"total":48.5,"delivered":"19 days ago"}',
      },
    ],
    set: { refund_amount: { value: 48.5, source: "api:orders", kind: "api" } },
  });
  const wrong = await reply(
    "It was delivered 19 days ago, so it is past our 14-day return window.",
    { relied_on: ["return_window"] },
  );
  await daemon.call("branch", { context, name: "goodwill" });
  await commit({
    branch: "goodwill",
    message: "Offer a voucher",
    set: { voucher: { value: 10, source: "model:planner" } },
  });
  await say("可是你们的网站写着三十天内都可以退货，请再确认一下。", {
    language: { value: "中文", source: "model:detector", kind: "preference" },
  });
  await commit({ set: { refund_amount: { value: 40, source: "model:planner" } } });
  const last = await reply("您说得对，退货期限是三十天。我会为您办理 48.50 欧元的退款。");
  return { context, wrong: wrong.commit, last: last.commit };
}
