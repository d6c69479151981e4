// Highlights scripts with the engine of VS Code. Prints one JSON line a script: [[text, scopes], …].

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import oniguruma from "vscode-oniguruma";
import textmate from "vscode-textmate";

const require = createRequire(import.meta.url);
await oniguruma.loadWASM(readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm")));
const registry = new textmate.Registry({
  onigLib: Promise.resolve(oniguruma),
  loadGrammar: () => Promise.resolve(require("../../cord.tmLanguage.json")),
});
const grammar = await registry.loadGrammar("source.cord");
if (!grammar) throw new Error("the grammar did not load");

for (const path of process.argv.slice(2)) {
  const pieces = [];
  let state = textmate.INITIAL;
  for (const line of readFileSync(path, "utf8").split(/\r?\n/)) {
    const { tokens, ruleStack } = grammar.tokenizeLine(line, state);
    for (const { startIndex, endIndex, scopes } of tokens) {
      pieces.push([line.slice(startIndex, endIndex), scopes.slice(1).join(" ")]);
    }
    state = ruleStack;
  }
  console.log(JSON.stringify(pieces));
}
