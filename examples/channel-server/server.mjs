// A Claude Code channel server on the official TypeScript SDK. It knows nothing of chatpipe: its
// tool returns at once, and a channel notification says when the awaited file is there.
//
//     npm ci
//     chatpipe mcp -- node server.mjs
//
// The second line is the server's command in mcp.json. The chat must be opened with --callers.

import { existsSync } from "node:fs";

import { McpServer } from "@modelcontextprotocol/server";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const mcp = new McpServer(
  { name: "files", version: "1.0.0" },
  { capabilities: { experimental: { "claude/channel": {} } } },
);

mcp.registerTool(
  "await_file",
  {
    description: "Get a notification once a file exists, such as a build's result.",
    inputSchema: z.object({ path: z.string().describe("The file's absolute path") }),
  },
  ({ path }, context) => {
    const timer = setInterval(async () => {
      if (!existsSync(path)) return;
      clearInterval(timer);
      await mcp.server.notification({
        method: "notifications/claude/channel",
        // Local chats share one server, and the call's `_meta` says which of them asked.
        params: { content: `The file is there: ${path}`, meta: { path }, _meta: context.mcpReq._meta },
      });
    }, 250).unref();
    return { content: [{ type: "text", text: "Waiting. End your turn; a notification will wake you." }] };
  },
);

await mcp.connect(new StdioServerTransport());
