// Usage: facts-server.ts [PORT]
// An MCP server with one tool. It uses standard input and output or, with PORT, streamable HTTP on 127.0.0.1.
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createInterface } from "node:readline";
import { text as readText } from "node:stream/consumers";

interface RpcRequest {
  id?: number | string;
  method: string;
  params?: { arguments?: { topic?: string } };
}

type RpcOutcome = { result: object } | { error: { code: number; message: string } };

const factsByTopic: Map<string, string> = new Map([
  ["install", "default_port = 7410"],
  ["backup", "retention_days = 30"],
  ["restore", "overwrites_files = false"],
]);

const lookUpTool: object = {
  name: "look_up",
  description: "Returns the specification of one topic of Tern.",
  inputSchema: { type: "object", properties: { topic: { type: "string", enum: [...factsByTopic.keys()] } }, required: ["topic"] },
};

function handleRequest(request: RpcRequest): RpcOutcome {
  switch (request.method) {
    case "initialize":
      return { result: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "facts", version: "1" } } };
    case "tools/list":
      return { result: { tools: [lookUpTool] } };
    case "tools/call": {
      const facts: string | undefined = factsByTopic.get(request.params?.arguments?.topic ?? "");
      return { result: { content: [{ type: "text", text: facts ?? "The specification has no such topic." }], isError: facts === undefined } };
    }
    default:
      return { error: { code: -32601, message: `unknown method ${request.method}` } };
  }
}

/** Returns the response to one JSON-RPC message, or "" if the message is a notification. */
function handleMessage(message: string): string {
  let request: RpcRequest | null;
  try {
    request = JSON.parse(message);
  } catch {
    return JSON.stringify({ jsonrpc: "2.0", id: null, error: { code: -32700, message: "invalid JSON" } });
  }
  return request?.id === undefined ? "" : JSON.stringify({ jsonrpc: "2.0", id: request.id, ...handleRequest(request) });
}

async function handleHttp(request: IncomingMessage, response: ServerResponse): Promise<void> {
  // Refuse a request with an Origin header, which a web page sent.
  if (request.method !== "POST" || request.headers.origin) {
    response.writeHead(request.headers.origin ? 403 : 405).end();
    return;
  }
  const body: string = handleMessage(await readText(request));
  response.writeHead(body ? 200 : 202, { "Content-Type": "application/json" }).end(body);
}

if (process.argv[2]) {
  createServer(handleHttp).listen(Number(process.argv[2]), "127.0.0.1");
} else {
  for await (const line of createInterface({ input: process.stdin })) {
    const response: string = handleMessage(line);
    if (response) console.log(response);
  }
}
