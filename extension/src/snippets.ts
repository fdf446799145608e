// Lines that send a first notification, ready to paste into a shell or a script.

/** What the lines need to know. */
export interface Target {
  readonly pipe: string;
  /** Absent when only the user still has the token. */
  readonly token: string | undefined;
  /** The path of the `chatpipe` command. */
  readonly program: string;
}

/** Lines for any POSIX shell. */
export function sh({ pipe, token, program }: Target): string {
  const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const secret = token === undefined ? "" : ` CHATPIPE_TOKEN=${quote(token)}`;
  // Many shells keep a line that starts with a space out of their history file.
  return ` export CHATPIPE_PIPE=${quote(pipe)}${secret}\n${quote(program)} send 'Hello from sh'\n`;
}

/** Lines for Windows PowerShell and PowerShell 7. */
export function powerShell({ pipe, token, program }: Target): string {
  // PowerShell also ends a string at a typographic quote.
  const quote = (text: string) => `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
  const secret = token === undefined ? "" : `; $env:CHATPIPE_TOKEN = ${quote(token)}`;
  return `$env:CHATPIPE_PIPE = ${quote(pipe)}${secret}\n& ${quote(program)} send 'Hello from PowerShell'\n`;
}

/** A script for the Python SDK. */
export function python({ pipe, token }: Target): string {
  // Every JSON string is also a Python string with the same value.
  const secret = token === undefined ? "" : `, token=${JSON.stringify(token)}`;
  return [
    "import chatpipe",
    "",
    `with chatpipe.Client("my-script", pipe=${JSON.stringify(pipe)}${secret}) as client:`,
    '    client.inject("Hello from Python")',
    "",
  ].join("\n");
}
