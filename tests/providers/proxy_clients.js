// Runs two turns of an agent with a tool, with the client that the arguments name.
import process from "node:process";

import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAI } from "@ai-sdk/openai";
import Anthropic from "@anthropic-ai/sdk";
import { generateText, stepCountIs, streamText, tool } from "ai6";
import OpenAI from "openai";
import { z } from "zod";

const { client, streams, baseURL, apiKey, headers, questions } = JSON.parse(process.argv[2]);
const schema = { type: "object", properties: { what: { type: "string" } } };
const history = [];

async function chat() {
  const api = new OpenAI({ baseURL, apiKey, defaultHeaders: headers }).chat.completions;
  const tools = [{ type: "function", function: { name: "look", parameters: schema } }];
  for (;;) {
    const request = { model: "m", messages: history, tools };
    const answer = await (streams ? api.stream(request).finalChatCompletion() : api.create(request));
    const { message } = answer.choices[0];
    history.push(message);
    if (!message.tool_calls) return;
    history.push({ role: "tool", tool_call_id: message.tool_calls[0].id, content: "Found." });
  }
}

async function messages() {
  const api = new Anthropic({ baseURL, apiKey, defaultHeaders: headers }).messages;
  const tools = [{ name: "look", input_schema: schema }];
  for (;;) {
    const request = { model: "m", max_tokens: 99, messages: history, tools };
    const { content } = await (streams ? api.stream(request).finalMessage() : api.create(request));
    history.push({ role: "assistant", content });
    const call = content.find((block) => block.type === "tool_use");
    if (!call) return;
    const result = { type: "tool_result", tool_use_id: call.id, content: "Found." };
    history.push({ role: "user", content: [result] });
  }
}

async function vercel(model) {
  const look = tool({ inputSchema: z.object({ what: z.string() }), execute: () => "Found." });
  const request = { model, messages: history, tools: { look }, stopWhen: stepCountIs(3) };
  const result = await (streams ? streamText : generateText)({ ...request, maxOutputTokens: 99 });
  history.push(...(await result.response).messages);
}

const options = { baseURL, apiKey, headers };
const turn = {
  openai: chat,
  anthropic: messages,
  "ai/chat": () => vercel(createOpenAI(options).chat("gpt-5")),
  "ai/responses": () => vercel(createOpenAI(options).responses("gpt-5")),
  "ai/anthropic": () => vercel(createAnthropic(options)("claude-opus-5-5")),
}[client];
for (const content of questions) {
  history.push({ role: "user", content });
  await turn();
}
