/**
 * Chinese for what the main process says in English: errors, notes, risks and checks. A text that
 * is not known here shows in English.
 */

/** By how the English goes on after the value that it quotes. */
const VALUE_PROBLEMS: [start: string, chinese: string][] = [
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
  ['is longer than', '过长，最多 4096 字节。'],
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

/** By how the English starts. */
const SENTENCES: [start: string, chinese: string][] = [
  ['a list holds at most 1024', '一个列表最多包含 1024 项。'],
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
  ['it needs a POSIX shell', '需要 POSIX shell'],
  ['no command runs', '无法运行任何命令'],
  ['it was not refused', '操作没有被拒绝'],

  ['This command overwrites', '这条命令会覆盖或删除远程仓库的历史。'],
  ['This command discards', '这条命令会丢弃尚未提交的修改。'],
  ['This command runs a download', '这条命令会把下载的内容作为脚本执行。'],
  ['This command runs as another user', '这条命令会以其他用户的身份运行。'],
  ['This command deletes a folder', '这条命令会删除工作区之外的文件夹。'],
  ['This command lets every user', '这条命令会让所有用户都能修改整个文件夹。'],
  ['This command publishes', '这条命令会发布或撤回软件包。'],
  ['This command shuts', '这条命令会关闭或重启本机。'],
  ['This command is nested too deeply', '这条命令嵌套过深，无法检查。'],

  [
    'The settings file was damaged',
    '设置文件已损坏，已将其另存。仍可读取的设置已保留，其余恢复为默认值。',
  ],
  ['The stored mode cannot be read', '无法读取已保存的模式，因此所有会话都在沙箱中运行。'],
  ['Choose a mode again', '请重新选择模式。'],
  ['The settings have not been read yet', '尚未读到设置，因此暂时无法运行命令。'],
  ['The audit log was damaged', '活动日志已损坏，已将其另存，并开始新的日志。'],
  ['The audit log is not being written', '活动日志无法写入，新的记录暂存在内存中。'],
  ['The settings file is not in use', '无法使用设置文件，当前采用上次读到的设置或默认设置。'],
  [
    'Without bubblewrap, a session has no localhost',
    '没有 bubblewrap 时，会话没有独立的 localhost：本机其他程序可以访问它的服务，端口也与本机共用。命令还能看到所有文件和进程的名称。',
  ],
  [
    'Start the app from a login session',
    '请从桌面登录会话中启动本应用。在 Debian 和 Ubuntu 上还需要安装 dbus-user-session。',
  ],
  ['bubblewrap was not found', '未找到 bubblewrap。'],
  [
    'Install it: `sudo apt install bubblewrap`',
    '请安装：sudo apt install bubblewrap（或使用 dnf、pacman）。如果它不在系统目录中，请用 QIMING_SANDBOX_BWRAP 指定位置。',
  ],
  ['Make bubblewrap work', '请按第一条说明修复 bubblewrap。'],
  [
    'No cgroup can be made for some limits',
    '部分限制无法使用 cgroup，因此改为监控：命令可能短暂超限，随后被终止。',
  ],
  [
    'Run the app in a systemd user session',
    '请在使用 cgroup v2 的 systemd 用户会话中，或在允许划分的 cgroup 中运行本应用。',
  ],
  ['There is no sandbox for', '此操作系统暂无可用的沙箱。'],
  ['Run on Linux', '请在 Linux、macOS 或 Windows 上运行。'],
];

export function translateReport(message: string): string | undefined {
  const sentence = SENTENCES.find(([start]) => message.startsWith(start));
  if (sentence) return sentence[1];
  for (const [start, chinese] of VALUE_PROBLEMS) {
    const end = message.lastIndexOf(` ${start}`);
    const value = /^(?:"(.*)"|([-+.\de]+))$/s.exec(message.slice(0, Math.max(end, 0)));
    if (value) return `“${value[1] ?? value[2]}”${chinese}`;
  }
  return undefined;
}
