// Reads a list of messages from each line, and answers with a line: empty if both major versions of
// the AI SDK would send them to a model, and otherwise why not. The tool `refund` needs approval,
// and each run of it is reported in the same way.
import process from "node:process";
import { createInterface } from "node:readline";

import * as seven from "ai";
import { MockLanguageModelV4 } from "ai/test";
import * as six from "ai6";
import { MockLanguageModelV3 } from "ai6/test";

const mock = {
  // The SDK would otherwise fetch each URL itself.
  supportedUrls: { "*": [/./] },
  doGenerate: async () => ({
    content: [],
    finishReason: { unified: "stop" },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }),
};
globalThis.AI_SDK_LOG_WARNINGS = false;

for await (const line of createInterface({ input: process.stdin })) {
  let problem = "";
  for (const [sdk, Model] of [
    [six, MockLanguageModelV3],
    [seven, MockLanguageModelV4],
  ]) {
    const refund = sdk.tool({
      inputSchema: sdk.jsonSchema({ type: "object" }),
      needsApproval: true,
      execute: async () => (problem += "refunded;"),
    });
    const request = { messages: JSON.parse(line), allowSystemInMessages: true, tools: { refund } };
    await sdk.generateText({ model: new Model(mock), ...request }).catch((error) => {
      problem = JSON.stringify(`${error.message} ${error.cause?.message ?? ""}`.slice(0, 2000));
    });
  }
  process.stdout.write(`${problem}\n`);
}
