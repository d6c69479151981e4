import { execFile } from "node:child_process";
import { dirname } from "node:path";
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

/** The maximum page size that a webview can display. */
const MAX_PAGE_BYTES = 256 << 20;

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  context.subscriptions.push(
    vscode.commands.registerCommand("cordc.showGraph", showGraph),
    vscode.commands.registerCommand("cordc.restart", startClient),
    vscode.workspace.onDidChangeConfiguration(
      (change) => change.affectsConfiguration("cordc.path") && startClient(),
    ),
  );
  await startClient();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.stop();
}

function getCordcPath(): string {
  return vscode.workspace.getConfiguration("cordc").get("path") || "cordc";
}

async function startClient(): Promise<void> {
  await deactivate();
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "cord" }));
  client = new LanguageClient("cordc", "Cord", { command: getCordcPath(), args: ["lsp"] }, { documentSelector });
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(`Cannot run "${getCordcPath()}". Install it, or set cordc.path.`);
  }
}

/** A code lens passes both arguments; the command palette passes none. */
async function showGraph(script?: string, name?: string): Promise<void> {
  const uri = script ? vscode.Uri.parse(script) : vscode.window.activeTextEditor?.document.uri;
  if (uri?.scheme !== "file") {
    void vscode.window.showErrorMessage("Save the script first.");
    return;
  }
  const machine = name ?? (await pickMachine(uri));
  if (!machine) return;
  const directory = dirname(uri.fsPath);
  const scripts = vscode.workspace.textDocuments.filter(
    (document) => document.languageId === "cord" && dirname(document.fileName) === directory,
  );
  await Promise.all(scripts.map((document) => document.isDirty && document.save()));
  const page = await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Notification, title: `Exploring ${machine}`, cancellable: true },
    (_, cancellation) => exploreMachine(directory, machine, cancellation),
  );
  if (!page) return;
  const options = { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] };
  const panel = vscode.window.createWebviewPanel("cordc.graph", machine, vscode.ViewColumn.Beside, options);
  panel.webview.html = page;
}

async function pickMachine(uri: vscode.Uri): Promise<string | undefined> {
  const symbols = await vscode.commands.executeCommand<vscode.DocumentSymbol[] | undefined>(
    "vscode.executeDocumentSymbolProvider",
    uri,
  );
  const names = (symbols ?? []).filter(({ kind }) => kind === vscode.SymbolKind.Class).map(({ name }) => name);
  if (names.length === 0) void vscode.window.showErrorMessage("This script declares no machine.");
  return names.length > 1 ? vscode.window.showQuickPick(names, { title: "Machine" }) : names[0];
}

function exploreMachine(
  directory: string,
  machine: string,
  cancellation: vscode.CancellationToken,
): Promise<string | undefined> {
  const options = ["--machine", machine, "--format", "html", "--message-format", "short"];
  return new Promise((resolve) => {
    const child = execFile(
      getCordcPath(),
      ["explore", ...options],
      { cwd: directory, maxBuffer: MAX_PAGE_BYTES },
      (error, page, messages) => {
        // If the graph has an error state, the exit status is 1 but the page is complete.
        const isComplete = page !== "" && (!error || error.code === 1);
        if (!isComplete && !cancellation.isCancellationRequested) {
          void vscode.window.showErrorMessage(messages || String(error));
        }
        resolve(isComplete ? page : undefined);
      },
    );
    cancellation.onCancellationRequested(() => child.kill());
  });
}
