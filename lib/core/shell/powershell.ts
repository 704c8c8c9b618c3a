/** The wrapper for PowerShell. It writes variables as sh does, so that one reader serves both. */
import { readDeclarations } from './declarations.js';
import { asVariables, type Dialect, FOLDER_GONE, type Restored } from './dialect.js';

/** PowerShell takes curly quotes for straight ones. */
const quoted = (text: string): string => `'${text.replace(/['\u2018-\u201b]/g, '$&$&')}'`;

const WRITE = (text: string) => `[IO.File]::AppendAllText($qimingFile, ${text})`;
const FUNCTIONS = `$ExecutionContext.InvokeCommand.GetCommands('*', 'Function', $true)`;

function prologue({ folder, variables, functions }: Restored, mark: string): string {
  const gone = `[Console]::Error.WriteLine('${FOLDER_GONE}'); ${WRITE(`$qimingEnd + '-' + $qimingEnd * 4`)}; exit 1`;
  return `$qimingFile = $env:QIMING_SHELL_FILE; $qimingEnd = "\`n${mark}\`n"
foreach ($qimingName in @([Environment]::GetEnvironmentVariables().Keys) -like 'QIMING_SHELL_*') { $ExecutionContext.InvokeProvider.Item.Remove("env:$qimingName", $false) }
${folder === undefined ? '' : `try { Set-Location -LiteralPath ${quoted(folder)} -ErrorAction Stop } catch { ${gone} }`}
${variables.map(([name, it]) => `$env:${name} = ${it ? quoted(it.value) : '$null'}`).join('\n')}
$qimingDump = {
  $lines = foreach ($it in [Environment]::GetEnvironmentVariables().GetEnumerator()) { if ($it.Key -match '^\\w+$') { "export $($it.Key)='" + $it.Value.Replace("'", "'\\''") + "'" } }
  $folder = $ExecutionContext.SessionState.Path.CurrentFileSystemLocation.ProviderPath
  ($lines -join "\`n") + $qimingEnd + $(if ([IO.Directory]::Exists($folder)) { $folder }) + $qimingEnd
}
${WRITE('(& $qimingDump)')}
$qimingOwn = @{}
foreach ($qimingIt in ${FUNCTIONS}) { $qimingOwn[$qimingIt.Name] = $qimingIt.Definition }
$qimingSave = {
  $lines = foreach ($it in ${FUNCTIONS}) { if (-not $it.Module -and $qimingOwn[$it.Name] -cne $it.Definition) { '\${function:global:' + $it.Name + '} = {' + $it.Definition + '}' } }
  ${WRITE('(& $qimingDump) + ($lines -join "`n") + $qimingEnd')}
}
try { . ([scriptblock]::Create(${quoted(functions)})) } catch {}`;
}

export const powershell: Dialect = {
  wrap(script, state, mark) {
    const { names, variables } = asVariables(prologue(state, mark));
    const restore = `. ([scriptblock]::Create(${names.map((it) => `$env:${it}`).join(' + ')}))`;
    const run = `. ([scriptblock]::Create(${quoted(`${script}\n$qimingFailed = -not $?`)}))`;
    const failed = 'if ($qimingFailed) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }';
    const command = `${restore}; $qimingFailed = $false; try { ${run} } catch { throw } finally { & $qimingSave }; ${failed}`;
    return { command, variables };
  },
  readVariables: readDeclarations,
  mention: /(?<=\$\{?env:)\w+/gi,
  // PowerShell cannot give a script's text a variable without giving it to its programs too.
  isInert: () => false,
};
