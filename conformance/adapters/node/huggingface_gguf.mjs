// An adapter for @huggingface/gguf, which reads headers alone. FOLDER is where npm installed it:
//     NODE_PATH=FOLDER/node_modules conform run --adapter -- node huggingface_gguf.mjs
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(import.meta.url);
const { gguf } = require("@huggingface/gguf");
const manifest = `${require.resolve("@huggingface/gguf")}/../../package.json`;
const { name, version } = JSON.parse(readFileSync(new URL(`file://${manifest}`)));

async function answer(request) {
  if (request.op === "hello") return { status: "ok", name, version, formats: ["gguf"], ops: ["open", "list"] };
  try {
    const { tensorInfos } = await gguf(request.file, { allowLocalFile: true });
    if (request.op === "open") return { status: "ok" };
    const tensors = tensorInfos.map((t) => ({ name: t.name, dtype: t.dtype, shape: t.shape.map(Number) }));
    return { status: "ok", tensors };
  } catch (error) {
    // It sets limits of its own, which a valid file may pass.
    const status = /exceeds (the )?maximum allowed/.test(error.message) ? "unsupported" : "reject";
    return { status, message: String(error) };
  }
}

for await (const line of createInterface({ input: process.stdin })) {
  const request = JSON.parse(line);
  console.log(JSON.stringify({ ...(await answer(request)), id: request.id }));
}
