/** Chinese for what the main process says in English. A text that is not known shows as it is. */
import { splitValue, type Template, translateWith } from './templates.js';
import { NOTES } from './zh-notes.js';

/** By how the English goes on after the value that it quotes. */
const VALUE_PROBLEMS: Template[] = [
  ['is not a size', '不是有效的大小。请写成 512m 或 2g 这样的形式。'],
  ['is not between "1m"', '不在 1m 到 1024t 之间。请带上单位，如 512m；如不限制，请留空。'],
  ['is not a number of cores', '不是有效的核心数。请填写 0.01 到 4096；如不限制，请留空。'],
  ['is not a number of seconds', '不是有效的秒数。请填写 0.001 到 1000000000；如不限制，请留空。'],
  ['is not a whole number', '不是 1 到 4194304 之间的整数。如不限制，请留空。'],
  ['is not a domain', '不是有效的域名。请写成 example.com、*.example.com:443 或 10.0.0.0/8。'],
  ['starts with a dot', '以点开头。要匹配子域名，请在域名前写“*.”。'],
  ['has characters that cannot be in a name', '含有域名中不能使用的字符。请改用“xn--”形式。'],
  ['has a full-width slash', '含有全角斜杠。请写成 ~/。'],
  ['looks like several entries', '看起来包含多个条目。请每行写一个。'],
  ['looks like several names', '看起来是多个名称。请每行写一个；如果确实是一个名称，请加上引号。'],
  ['has a comma where a dot', '含有逗号，这里是否应为点号？'],
  ['has no dot', '不含点号，不像网站的名称。如果它是内网中的主机，请加上引号。'],
  ['stands for every site', '表示所有网站。如需全部允许，请选择“所有网站”。'],
  [
    'is not a number of days',
    '不是有效的天数。请填写大于 0 且不超过 36500 的数；如不限制，请留空。',
  ],
  ['is longer than {} bytes', '过长，最多 {} 字节。'],
  ['has more than 63 parts', '层级过多，最多 63 层。'],
  ['has a "[" that starts no set', '含有不完整的“[”。字符集合请写成 [a-z]，方括号本身请写成 [[]。'],
  ['has ".." after a wildcard', '在通配符之后含有“..”。'],
  ['names nothing', '没有指明路径。例外请写成 !test/** 这样的形式。'],
  [
    'starts with a full-width "!"',
    '以全角感叹号开头。表示例外请用半角的“!”；如果名称本身如此，请在前面加“./”。',
  ],
  ['is empty', '为空。'],
  ['has a backslash', '含有反斜杠。请用“/”分隔文件夹。'],
  ["names another user's home", '指向其他用户的主目录。请写出完整路径。'],
  ['starts with a variable', '以变量开头，而变量不会被展开。主目录请写“~”。'],
  ['has {a,b}', '含有不支持的 {a,b} 写法。请每行写一个。'],
  ['starts with "!"', '以“!”开头，而只有“禁止读取”和“禁止写入”支持例外。'],
  ['has a full-width star', '含有全角星号。请改用半角的“*”。'],
  ['is a pattern', '含有通配符，而只有禁止列表支持通配符。请填写具体的文件夹或文件。'],
  ["is not a program's name", '不是程序名。不支持参数和通配符。'],
];

const SENTENCES: Template[] = [
  ['a list holds at most 1024', '一个列表最多包含 1024 项。'],
  ['the text is over {} characters', '内容超过 {} 个字符，请粘贴较短的列表。'],
  ['checkpoint {} is damaged', '这个还原点已损坏，或由更新的版本创建。'],
  ['The page has no window.electron', '页面中没有 window.electron。请加载沙箱的 preload 脚本。'],
  ['Nothing answers sandbox:', '主进程没有响应。请在主进程中调用 registerSandboxIpc()。'],

  ['commands that run outside the sandbox', '在沙箱外运行的命令'],
  ['/tmp beyond the workspace', '工作区之外的 /tmp、临时文件夹和缓存'],
  ['what was already in node_modules', 'node_modules 和 site-packages 中原有的内容'],
  ['all past the first 200,000 files', '超出前 20 万个文件，或超出撤销可用空间一半的部分'],
  ['there is no checkpoint', '这个还原点已不存在，可能因过期或空间不足而被清除。'],

  ['a command runs and writes', '命令可以运行，并能写入工作区'],
  ['a write outside allowWrite', '无法写入可写文件夹之外的位置'],
  ['a read outside allowRead', '无法读取可读文件夹之外的位置'],
  ['denyRead holds', '“禁止读取”在可读文件夹内同样生效'],
  ['a denyWrite pattern', '“禁止写入”对新建文件同样生效'],
  ["the host's variables", '本机的环境变量不会传入沙箱'],
  ['with the network off', '网络关闭时无法访问本机'],
  ['a command is ended at its timeout', '命令超时后被终止'],
  ['a command is ended past memoryLimit', '命令超出内存限制后被终止'],
  ['a command is ended past processLimit', '命令超出进程数限制后被终止'],
  ['a command is held to cpuLimit', '命令的 CPU 用量受到限制'],
  ['the machine is too busy', '本机负载过高，无法判断'],
  ['it needs PowerShell', '需要 PowerShell，但它未能在沙箱中运行'],
  ['no command runs', '无法运行任何命令'],
  ['it was not refused', '操作没有被拒绝'],
  ['it needs bash', '需要 bash'],
  [
    'it did not work where it was allowed (exit code {}): {}',
    '在允许的情况下也未能成功（退出码 {}）：{}',
  ],
  ['the command went past the limit', '命令超出了限制，却没有被终止'],
  ['the refused write left a file', '被拒绝的写入留下了文件'],
  ['the allowed write was lost', '被允许的写入丢失了'],
  ['it used {} cores of {}', '实际使用了 {} 个核心，而限制为 {}'],

  ['This command overwrites', '这条命令会覆盖或删除远程仓库的历史。'],
  ['This command discards', '这条命令会丢弃尚未提交的修改。'],
  ['This command runs a download', '这条命令会把下载的内容作为脚本执行。'],
  ['This command runs an encoded', '这条命令会执行经过编码的脚本，无法检查其内容。'],
  ['This command runs as another user', '这条命令会以其他用户的身份运行。'],
  ['This command deletes a folder', '这条命令会删除工作区之外的文件夹。'],
  ['This command lets every user', '这条命令会让所有用户都能修改整个文件夹。'],
  ['This command erases a drive', '这条命令会清空整个驱动器。'],
  ['This command opens files to every user', '这条命令会向所有用户开放文件。'],
  ['This command publishes', '这条命令会发布或撤回软件包。'],
  ['This command shuts', '这条命令会关闭或重启本机。'],
  ['This command is nested too deeply', '这条命令嵌套过深，无法检查。'],
];

export function translateReport(message: string): string | undefined {
  const [value, problem] = splitValue(message) ?? [];
  const chinese = problem && translateWith(VALUE_PROBLEMS, problem);
  return chinese ? `“${value}”${chinese}` : translateWith([...SENTENCES, ...NOTES], message);
}
