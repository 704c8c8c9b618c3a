// `scripted-opencode.mjs STEPS PROGRAM...`: runs OpenCode here against a model on the loopback that makes
// the tool calls in STEPS, and prints what the model was sent. Run it in a network of its own.
import { execFile } from 'node:child_process';
import http from 'node:http';
import { json } from 'node:stream/consumers';

const steps = JSON.parse(process.argv[2]);
const [program, ...options] = process.argv.slice(3);
let last;

const model = http.createServer(async (request, response) => {
  const body = await json(request);
  const done = body.messages.filter(({ role }) => role === 'tool').length;
  // The model makes its calls even if it is offered no tool.
  const [name, args] = steps[done] ?? [];
  last = body;
  const call = {
    index: 0,
    id: `call${done}`,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  };
  const choices = [
    { index: 0, delta: name ? { tool_calls: [call] } : { content: 'Done.' } },
    { index: 0, delta: {}, finish_reason: name ? 'tool_calls' : 'stop' },
  ];
  response.setHeader('content-type', 'text/event-stream');
  for (const choice of choices)
    response.write(`data: ${JSON.stringify({ choices: [choice] })}\n\n`);
  response.end('data: [DONE]\n\n');
});

model.listen(4097, '127.0.0.1', () => {
  const child = execFile(
    program,
    [...options, '--title', 'test', 'go'],
    { timeout: 100_000 },
    (_, stdout, stderr) => {
      const texts = (role) =>
        last?.messages.filter((it) => it.role === role).map((it) => it.content);
      const tools = last?.tools?.map((tool) => tool.function) ?? [];
      console.log(
        JSON.stringify({
          system: texts('system')?.join(),
          results: texts('tool'),
          tools,
          pictures: JSON.stringify(last ?? '').split('"url":"data:image/png;base64,').length - 1,
          printed: stdout + stderr,
        }),
      );
      model.close().closeAllConnections();
    },
  );
  child.stdin.end();
});
