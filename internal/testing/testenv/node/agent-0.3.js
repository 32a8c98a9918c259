// An A2A 0.3 server on the official SDK. It says back the input's "say", first asks
// "Which?" if the input has "ask", and works until it is cancelled if it has "hang".
import express from "express";
import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-0.3/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler } from "a2a-sdk-0.3/server/express";

const hanging = new Map();

const executor = {
  async execute({ taskId, contextId, userMessage, task }, bus) {
    const input = userMessage.parts[0].data;
    const update = (state, text) => {
      const message = text && { kind: "message", messageId: crypto.randomUUID(), role: "agent", parts: [{ kind: "text", text }] };
      bus.publish({ kind: "status-update", taskId, contextId, status: { state, message }, final: state !== "working" });
    };
    if (!task) bus.publish({ kind: "task", id: taskId, contextId, status: { state: "submitted" }, history: [userMessage] });
    update("working", "thinking");
    if (input.hang) {
      await new Promise((resolve) => hanging.set(taskId, resolve));
      update("canceled");
    } else if (input.ask) {
      update("input-required", "Which?");
    } else {
      const artifact = { artifactId: "a", parts: [{ kind: "data", data: { said: input.say } }] };
      bus.publish({ kind: "artifact-update", taskId, contextId, artifact });
      update("completed");
    }
    bus.finished();
  },
  async cancelTask(taskId) {
    hanging.get(taskId)?.();
  },
};

const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const card = { name: "Parrot", protocolVersion: "0.3.0", url, capabilities: { streaming: true }, skills: [] };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(url);
});
