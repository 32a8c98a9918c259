// An A2A 0.3 server on the official SDK. It answers {"echo": input} in two steps,
// or fails if the input asks it to. With the argument "stream", its card offers streaming.
import express from "express";
import { DefaultRequestHandler, InMemoryTaskStore } from "a2a-sdk-0.3/server";
import { UserBuilder, agentCardHandler, jsonRpcHandler } from "a2a-sdk-0.3/server/express";

const executor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const input = userMessage.parts[0].data;
    const update = (state, message) =>
      bus.publish({ kind: "status-update", taskId, contextId, status: { state, message }, final: state !== "working" });
    bus.publish({ kind: "task", id: taskId, contextId, status: { state: "submitted" }, history: [userMessage] });
    update("working");
    if (input.fail) {
      update("failed", { kind: "message", messageId: "m", role: "agent", parts: [{ kind: "text", text: input.fail }] });
    } else {
      const artifact = { artifactId: "a", parts: [{ kind: "data", data: { echo: input } }] };
      bus.publish({ kind: "artifact-update", taskId, contextId, artifact });
      update("completed");
    }
    bus.finished();
  },
  async cancelTask() {},
};

const app = express();
const server = app.listen(0, "127.0.0.1", () => {
  const url = `http://127.0.0.1:${server.address().port}`;
  const card = {
    name: "Echo",
    description: "Echoes its input.",
    protocolVersion: "0.3.0",
    version: "1.0.0",
    url: `${url}/rpc`,
    capabilities: { streaming: process.argv[2] === "stream" },
    defaultInputModes: ["application/json"],
    defaultOutputModes: ["application/json"],
    skills: [],
  };
  const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), executor);
  app.use("/.well-known/agent-card.json", agentCardHandler({ agentCardProvider: requestHandler }));
  app.use("/rpc", jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }));
  console.log(url);
});
