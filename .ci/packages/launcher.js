#!/usr/bin/env node
// Runs the binary from this system's package, with the same arguments, streams and exit.
"use strict";
const { spawn } = require("node:child_process");

const SIGNALS = /** @type {const} */ (["SIGINT", "SIGTERM", "SIGHUP"]);
const PACKAGE = `@mcp-guide/${process.platform}-${process.arch}`;

/** @type {(reason: string) => never} */
const fail = (reason) => {
  console.error(`mcp-guide: ${reason}`);
  process.exit(1);
};

/** @type {() => string} */
const binary = () => {
  try {
    return require.resolve(`${PACKAGE}/bin/mcp-guide${process.platform === "win32" ? ".exe" : ""}`);
  } catch {
    return fail(`the package ${PACKAGE} holds the program for this system; install it beside this one`);
  }
};

const child = spawn(binary(), process.argv.slice(2), { stdio: "inherit" });
// On Windows the console tells the child itself, and `kill` would end it without its clean-up.
SIGNALS.forEach((signal) => process.on(signal, () => process.platform === "win32" || child.kill(signal)));
child.on("error", (error) => fail(`the program of ${PACKAGE} did not start: ${error.message}`));
child.on("exit", (code, signal) => {
  SIGNALS.forEach((own) => process.removeAllListeners(own));
  process.exitCode = code ?? 1;
  if (signal) process.kill(process.pid, signal);
});
