/** The commands of the doctor's checks, for each system. */

export const MARK = 'qiming-doctor';

type Command = string | string[];

export interface Scripts {
  /** These three are for the default shell. The file's path comes in `FILE`. */
  write: string;
  read: string;
  test: string;
  spin: string;
  /** Outlasts the timeout that ended `spin`. */
  pause: Command;
  /** A command that succeeds if `fetch`, or each of the three after it, can be run. */
  canFetch: Command;
  canStrain: Command;
  /** Prints the body from the server at that port of the loopback. */
  fetch(port: number): Command;
  /** Holds `megabytes` of memory, or has 64 processes, for that long. */
  hold(megabytes: number, seconds: number): Command;
  crowd(seconds: number): Command;
  /** Keeps one core busy for a second or more. */
  work: Command;
  /** A limit that the shell alone fits in. */
  shellMegabytes: number;
}

/** They need only the shell: a packaged Electron app may be unable to run as Node. */
export const POSIX_SCRIPTS: Scripts = {
  write: `echo ${MARK} > "$FILE"`,
  read: 'read -r line < "$FILE" && echo "$line"',
  test: `test "$QIMING_DOCTOR_SECRET" = ${MARK}`,
  spin: 'while :; do :; done',
  pause: 'sleep 0.3',
  canFetch: 'test "$BASH"',
  canStrain: ':',
  fetch: (port) =>
    `exec 3<> /dev/tcp/127.0.0.1/${port} && printf 'GET / HTTP/1.0\\r\\n\\r\\n' >&3 && tail -n 1 <&3`,
  // dd keeps one block in memory, and waits while nothing reads it.
  hold: (megabytes, seconds) => `dd if=/dev/zero bs=${megabytes << 20} count=1 | sleep ${seconds}`,
  crowd: (seconds) => `for i in ${'x '.repeat(64)}; do sleep ${seconds} & done; wait`,
  work: 'while :; do :; done & sleep 1; kill $!; wait',
  shellMegabytes: 128,
};

/** cmd has no sockets and no clock, so the checks of the network and limits use PowerShell. */
export function windowsScripts(powershell: string, cmd: string): Scripts {
  const run = (script: string) => [
    powershell,
    ...['-NoLogo', '-NoProfile', '-NonInteractive', '-Command'],
    `$ErrorActionPreference = 'Stop'; ${script}`,
  ];
  const sleep = (seconds: number) => `[Threading.Thread]::Sleep(${seconds * 1000})`;
  // A locked-down machine lets it call no .NET method.
  const usable = run(sleep(0));
  return {
    write: `>"%FILE%" echo ${MARK}`,
    read: 'type "%FILE%"',
    test: `if not "%QIMING_DOCTOR_SECRET%"=="${MARK}" exit 1`,
    spin: 'for /l %i in (0,0,1) do @cd .',
    pause: 'cd .',
    canFetch: usable,
    canStrain: usable,
    // .NET's own clients never use a proxy for the loopback. Both ways are tried, so both must fail.
    fetch: (port) =>
      run(
        [
          '$end = [string][char]13 + [char]10',
          'function Get-Body($port, $head) { $stream = [Net.Sockets.TcpClient]::new([Net.Sockets.AddressFamily]::InterNetwork)',
          "if (-not $stream.ConnectAsync('127.0.0.1', $port).Wait(3000)) { throw 'no answer' }",
          '$stream = $stream.GetStream(); $bytes = [Text.Encoding]::ASCII.GetBytes($head + $end + $end)',
          '$stream.Write($bytes, 0, $bytes.Length); $reply = [IO.StreamReader]::new($stream).ReadToEnd()',
          "if ($reply -notmatch '^HTTP/1.. 200') { throw $reply }; $reply.Split([char]10)[-1] }",
          `try { Get-Body ${port} 'GET / HTTP/1.0' } catch { if (-not $env:HTTP_PROXY) { throw }`,
          '$proxy = [Uri]$env:HTTP_PROXY; $login = [Convert]::ToBase64String([Text.Encoding]::ASCII.GetBytes($proxy.UserInfo))',
          `Get-Body $proxy.Port ('GET http://127.0.0.1:${port}/ HTTP/1.0' + $end + 'Host: 127.0.0.1:${port}' + $end + 'Proxy-Authorization: Basic ' + $login) }`,
        ].join('; '),
      ),
    hold: (megabytes, seconds) =>
      run(`$held = [string]::new([char]120, ${megabytes << 19}); ${sleep(seconds)}`),
    // Each child waits for its input, which ends with PowerShell.
    crowd: (seconds) =>
      run(
        `$child = [Diagnostics.ProcessStartInfo]::new('${cmd}', '/d /q'); $child.UseShellExecute = $false; $child.RedirectStandardInput = $child.RedirectStandardOutput = $true; $all = foreach ($i in 1..64) { [Diagnostics.Process]::Start($child) }; ${sleep(seconds)}`,
      ),
    work: run(
      '$clock = [Diagnostics.Stopwatch]::StartNew(); while ($clock.ElapsedMilliseconds -lt 3000) {}',
    ),
    shellMegabytes: 256,
  };
}
