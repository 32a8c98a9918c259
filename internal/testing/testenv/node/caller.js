// Calls agents with an official A2A client, and prints what came of each operation.
// Usage: caller.js 0.3|1.0 KEY '{"name": {"card": URL, "converses": true}, …}'
import { importJWK } from "jose";

const [version, key, targets] = process.argv.slice(2);
const current = version === "1.0";
const sdk = await import(`a2a-sdk-${version}`);
const { ClientFactory, JsonRpcTransportFactory } = await import(`a2a-sdk-${version}/client`);
console.debug = () => {}; // the SDK logs each signature that is not the one for it

const fetchImpl = (url, init) => fetch(url, { ...init, headers: { ...init?.headers, Authorization: `Bearer ${key}` } });
const factory = new ClientFactory({ transports: [new JsonRpcTransportFactory({ fetchImpl })] });

const request = (data, taskId, hurry) => {
  const message = { messageId: crypto.randomUUID(), taskId, parts: [{ kind: "data", data }] };
  return current
    ? sdk.SendMessageRequest.fromJSON({ message: { ...message, role: "ROLE_USER" }, configuration: { returnImmediately: hurry } })
    : { message: { ...message, kind: "message", role: "user" }, configuration: { blocking: !hurry } };
};
const word = (part) => {
  const value = current ? part.content.value : (part.data ?? part.text);
  return value.said ?? value;
};
const state = ({ state }) => (current ? sdk.TaskState[state].slice("TASK_STATE_".length).toLowerCase().replace("_", "-") : state);
const gist = (task) => [state(task.status), ...(task.artifacts?.[0] ?? task.status.message)?.parts.map(word) ?? []].join(" ");

async function exercise({ card, converses }) {
  if (current) {
    await sdk.verifyAgentCardSignature(async (kid, jku) => {
      const { keys } = await (await fetch(jku)).json();
      return importJWK(keys.find((k) => k.kid === kid));
    })(await (await fetch(card)).json());
  }
  const client = await factory.createFromUrl(card, "");
  const sent = await client.sendMessage(request({ say: "hello" }));
  const seen = { send: gist(sent), get: gist(await client.getTask({ id: sent.id })) };

  const words = [];
  let last;
  for await (const wrapped of client.sendMessageStream(request({ say: "again" }))) {
    const event = current ? wrapped.payload.value : wrapped;
    words.push(...((event.artifact ?? event.status.message)?.parts.map(word) ?? []));
    last = event.status;
  }
  seen.stream = [...words, state(last)].join(" ");

  const hung = await client.sendMessage(request({ hang: true }, undefined, true));
  seen.cancel = state((await client.cancelTask({ id: hung.id })).status);
  if (converses) {
    const asked = await client.sendMessage(request({ ask: true }));
    seen.question = `${gist(asked)}, ${gist(await client.sendMessage(request({ say: "blue" }, asked.id)))}`;
  }
  return seen;
}

const results = Object.entries(JSON.parse(targets)).map(async ([name, target]) => [name, await exercise(target)]);
console.log(JSON.stringify(Object.fromEntries(await Promise.all(results))));
