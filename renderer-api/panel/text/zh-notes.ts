/** Chinese for the problems and fixes in the status's notes. */
import type { Template } from './templates.js';

const STORE: Template[] = [
  [
    'The settings file was damaged',
    '设置文件已损坏，已将其另存。仍可读取的设置已保留，其余恢复为默认值。',
  ],
  [
    'Check the settings. Move or delete {} to dismiss',
    '请检查各项设置。移走或删除 {} 后，此提示即会消失。',
  ],
  ['Move or delete {} to dismiss', '移走或删除 {} 后，此提示即会消失。'],
  ['The stored mode cannot be read', '无法读取已保存的模式，因此所有会话都在沙箱中运行。'],
  ['Choose a mode again', '请重新选择模式。'],
  ['The settings have not been read yet', '尚未读到设置，因此暂时无法运行命令。'],
  ['The settings file is not in use', '无法使用设置文件，当前采用上次读到的设置或默认设置。'],
  [
    'A newer version wrote {}, so this one changes nothing',
    '该文件由更新的版本写入，当前版本不会改动它。请更新应用，或移走该文件。',
  ],
  [
    'A newer version wrote the settings in {}. Those that',
    '{} 中的设置由更新的版本写入。当前版本能识别的设置仍然生效，但无法更改。',
  ],
  [
    'A newer version wrote the settings in {}. This one',
    '{} 中的设置由更新的版本写入，当前版本无法读取或更改。',
  ],
  ['Update the app, or move', '请更新应用，或移走该文件。'],
  ['The audit log was damaged', '活动日志已损坏，已将其另存，并开始新的日志。'],
  ['The audit log is not being written', '活动日志无法写入，新的记录暂存在内存中。'],
  ['{} entries of the audit log were lost', '等待写入的记录过多，活动日志丢失了 {} 条。'],
  ['Check the disk that holds the settings', '请检查存放设置的磁盘，然后重启应用。'],
  ['{} is a folder or a device', '{} 是文件夹或设备，请改为指定一个文件。'],
  ["{} is another program's database", '{} 是其他程序的数据库，未作改动。请指定另一个文件。'],
  ['Could not make the folder for {}', '无法为此文件创建文件夹：{}'],
  ['Could not {}Free some space', '磁盘空间不足，无法读写设置或日志。请腾出空间后重试。'],
  ['Could not {}Try again when that process', '另一个进程锁定了设置或日志文件。请等它结束后重试。'],
  [
    'Could not {}Check that this user may write',
    '无法读写设置或日志文件。请确认当前用户可以写入该文件及其文件夹。',
  ],
];

const PACKAGE: Template[] = [
  ['There is no sandbox for', '此操作系统暂无可用的沙箱。'],
  ['Run on Linux', '请在 Linux、macOS 或 Windows 上运行。'],
  ['{}.node is not in {}', '未找到 {}.node。查找过的位置：{}'],
  ['{}.node did not load {}', '{}.node 加载失败 {}'],
  [
    'Package the app with the {} build',
    '请在打包应用时带上 @qiming/sandbox-native 的 {} 版本，并把它列入 asarUnpack。',
  ],
  [
    'Build it: "npm rebuild',
    '请编译：运行 npm rebuild @qiming/sandbox-native，或在源码目录中运行 npm run build。',
  ],
  ["The sandbox's helper could not be run: {}", '无法运行沙箱的辅助程序：{}'],
  [
    'Reinstall @qiming',
    '请重新安装 @qiming/sandbox-native。在打包的应用中，请把它列入 asarUnpack，或用 helperPath 指定辅助程序的位置。',
  ],
  ['In a packaged app, list', '在打包的应用中，请把 @qiming/sandbox-native 列入 asarUnpack。'],
  ['The sandbox could not be tried: {}', '无法试运行沙箱：{}'],
  ['Where that matters, use', '如果在意这一点，请让应用改用 Docker 运行命令。'],
];

const LINUX: Template[] = [
  ['bubblewrap was not found', '未找到 bubblewrap。'],
  ['bubblewrap does not work here: {}', 'bubblewrap 在本机无法工作：{}'],
  [
    'Install it: `sudo apt install bubblewrap`',
    '请安装：sudo apt install bubblewrap（或使用 dnf、pacman）。如果它不在系统目录中，请用 QIMING_SANDBOX_BWRAP 指定位置。',
  ],
  ['Make bubblewrap work', '请按第一条说明修复 bubblewrap。'],
  ['Allow user namespaces: `{}`', '请允许用户命名空间：{}'],
  [
    'In a container, allow {}(Docker: {}). Elsewhere, check that `{}`',
    '在容器中，请允许用户命名空间和独立的 /proc（Docker 参数：{2}）。其他情况下，请确认这条命令能运行：{3}',
  ],
  [
    'AppArmor keeps user namespaces from it. Run `{}`',
    'AppArmor 禁止它使用用户命名空间。请运行一次 {}，为它添加配置文件。',
  ],
  [
    'AppArmor keeps user namespaces from it. Save `{}` as {}, then run `{}`',
    'AppArmor 禁止它使用用户命名空间。请把“{}”保存为 {}，然后运行：{}',
  ],
  [
    'Without bubblewrap, a session has no localhost',
    '没有 bubblewrap 时，会话没有独立的 localhost：本机其他程序可以访问它的服务，端口也与本机共用。命令还能看到所有文件和进程的名称。',
  ],
  ['This kernel has no seccomp filters', '此内核不支持 seccomp 过滤器。'],
  [
    'Use a kernel built with',
    '请使用启用了 CONFIG_SECCOMP_FILTER 的内核，常见发行版的内核均已启用。',
  ],
  [
    'Without seccomp notification, patterns',
    '没有 seccomp 通知时，文件名规则、允许的文件夹内被禁止的路径以及受保护的位置，只对命令启动时已存在、且离工作区顶层最近的 4000 个文件生效。命令无法打开 Unix 套接字，被拒绝的操作和改动也不会列出。',
  ],
  [
    'Without seccomp notification and bubblewrap',
    '没有 seccomp 通知和 bubblewrap 时，只有文件夹范围的限制生效：文件名规则、其中被禁止的路径和受保护的位置均不生效，任何位置的文件权限和时间都可被修改。/dev/shm 和终端与本机共用，命令也无法打开套接字。',
  ],
  ['It needs seccomp notification', '这需要 seccomp 通知。qiming-sandbox doctor 会说明如何启用。'],
  ['Let a process read its own children: `{}`', '请允许进程读取自己的子进程：{}'],
  [
    'Let a process read its own children: set',
    '请允许进程读取自己的子进程：在 /etc/sysctl.d 中设置 kernel.yama.ptrace_scope=1，然后重启电脑。',
  ],
  [
    'It needs Linux 5.9',
    '这需要 Linux 5.9，且应用外层没有其他 seccomp 监听者。在 WSL2 上，请在 .wslconfig 的 [wsl2] 下设置 networkingMode=nat，然后运行 wsl --shutdown。',
  ],
  [
    "A command can signal the session's",
    '命令可以向本会话的其他命令，以及监控其资源和时间的进程发送信号。',
  ],
  [
    'A command can signal all',
    '命令可以向当前用户的所有进程发送信号，包括监控其资源和时间的进程。',
  ],
  [
    'Get seccomp notification, or use Linux 6.12',
    '请启用 seccomp 通知，或使用 Linux 6.12 及以上版本，并在启动参数 lsm= 中加入 landlock。',
  ],
  ['A file in /dev/shm counts', '/dev/shm 中的文件只在命令打开它期间计入该命令的内存。'],
  ['Get seccomp notification, or a cgroup', '请启用 seccomp 通知或 cgroup。'],
  ["This kernel's Landlock lets no file", '此内核的 Landlock 不允许把文件移动或链接到其他文件夹。'],
  ['Use Linux 5.19', '请使用 Linux 5.19 及以上版本。'],
  ['This kernel has no Landlock', '此内核也不支持 Landlock，或已将其关闭。'],
  ['Use Linux 5.13', '请使用 Linux 5.13 及以上版本，并在启动参数 lsm= 中加入 landlock。'],
  ['Landlock alone does not work here either: {}', '单独使用 Landlock 在本机也无法工作：{}'],
  [
    'No cgroup can be made for some limits',
    '部分限制无法使用 cgroup，因此改为监控：命令可能短暂超限，随后被终止。',
  ],
  [
    'Run the app in a systemd user session',
    '请在使用 cgroup v2 的 systemd 用户会话中，或在允许划分的 cgroup 中运行本应用。',
  ],
  [
    'Start the app from a login session',
    '请从桌面登录会话中启动本应用。在 Debian 和 Ubuntu 上还需要安装 dbus-user-session。',
  ],
  [
    'Have systemd hand over',
    '请让 systemd 移交所有控制器：运行 sudo systemctl edit user@.service，在 [Service] 下加入 Delegate=cpu memory pids，然后重新登录。',
  ],
  ['Use cgroup v2: boot with `{}`', '请使用 cgroup v2，启动参数为：{}'],
  [
    "The kernel refused a command's cgroup limit",
    '内核拒绝了某条命令的一项 cgroup 限制，该限制已改为监控。',
  ],
  ['Use a limit that fits', '请把限制设在应用自身 cgroup 的限额之内，然后重启应用。'],
];

const MACOS: Template[] = [
  [
    'Seatbelt checks a renamed folder',
    'Seatbelt 只按文件夹自身的名称检查重命名，因此命令可以通过移动外层文件夹，让文件进入或脱离文件名规则的范围。git 的配置和被移入的钩子要到命令结束时才会检查；在此之前，在沙箱外运行的 git 可能启动命令指定的程序。',
  ],
  [
    "The check of git's files covers",
    '对 git 文件的检查只覆盖工作区；如果工作区包含主目录或超过 50,000 个文件夹（命令可以自行创建这么多），则不会检查。命令运行期间你自己所做的修改，如果可能启动程序，也会被改名搁置。',
  ],
  ["Change git's settings when no", '请在没有命令运行时修改 git 的配置。'],
  [
    'A session has no localhost of its own',
    '会话没有独立的 localhost：其他程序和电脑可以访问它的服务。它可以访问工作区内的任何 Unix 套接字，其他可写文件夹中的套接字也可以通过移动该文件夹来访问。网络开启时，trustd 会获取证书中指定的地址。',
  ],
  [
    'This macOS does not tell',
    '此版本的 macOS 不提供沙箱内的进程列表，因此脱离了父进程和会话的进程既不会被计数，也不会被终止。',
  ],
  ['Seatbelt knows a program', 'Seatbelt 只按真实路径识别程序，并且始终允许 shell。'],
  ['Seatbelt here does not hold rules', '本机的 Seatbelt 无法执行按名称匹配的规则（如 *.key）。'],
  [
    'In a rule that matches a name',
    '在本机，按名称匹配的规则中，一个非 ASCII 字符（如汉字）会匹配任意同类字符，因此拒绝的范围比所写的更大。',
  ],
  ['Give the whole path of each', '请写出每个此类文件的完整路径。'],
  [
    'A command can reach a server that another',
    '命令运行期间，本机其他程序新启动的服务可以被该命令访问。',
  ],
  [
    "A command can reach its session's servers",
    '在本机，命令只能访问本会话中的这些服务：在它启动时已在运行的、使用常见端口（如 3000）的，或分配到随后几个空闲端口的。',
  ],
  ['Start the server as a command', '请先用单独的命令启动服务，再运行要连接它的命令。'],
  [
    'The servers on this machine cannot',
    '本机无法区分电脑上已有的服务和命令自己的服务，因此两者都无法访问。',
  ],
  ['Turn the network on, and allow localhost', '请开启网络，并允许 localhost 及该服务的端口。'],
  ['A server that uses sendfile', '在本机，使用 sendfile 的服务发送的文件可能被截断。'],
  ['Turn sendfile off', '请在该服务中关闭 sendfile。'],
  [
    'A hidden file looks forbidden',
    '在本机，被隐藏的文件显示为“无权访问”而不是“不存在”，这会使 yarn 1 无法运行，也会暴露该文件的存在。',
  ],
  [
    'Some versions of macOS let',
    '某些版本的 macOS 允许命令读取你的其他程序启动时的参数和环境变量。在所有版本上，命令都可以打开这些程序的具名共享内存。',
  ],
  ['Do not start programs with tokens', '启动程序时，请不要把令牌放在环境变量中。'],
  [
    'Where bun is installed',
    '如果安装了 bun，命令可以列出工作区各级上层文件夹中的名称，因为 bun 需要这样做。',
  ],
  ['On macOS, commands do not see', '在 macOS 上，命令看不到你已下载的软件包。'],
  ['Turn the network on for the first', '在每个工作区首次安装依赖时，请开启网络。'],
  [
    'On macOS, nobody is asked',
    '在 macOS 上，命令运行期间不会就被拒绝的文件询问你，而且只有管理员账户才能看到这些拒绝记录。开启网络或修改 localhost 的规则，只对之后的命令生效。',
  ],
  ["Read the result's hints", '请查看结果中的提示，允许所需的访问，然后重新运行命令。'],
  [
    'On macOS, commands cannot use your SSH',
    '在 macOS 上，命令无法使用你的 ssh-agent，用 Go 或 Java 编写的程序也无法使用凭据。',
  ],
  ['Seatbelt does not work here: {}', 'Seatbelt 在本机无法工作：{}'],
  [
    'It cannot be used from inside another',
    '它无法在另一个沙箱（如 Mac App Store 应用的沙箱）中使用。在打包的应用中，请把 @qiming/sandbox-native 列入 asarUnpack，并为其辅助程序签名。',
  ],
];

const WINDOWS: Template[] = [
  [
    'A pattern, a protected place',
    '文件名规则、受保护的位置，以及允许的文件夹内被禁止的路径，只对命令启动时已存在的文件生效；文件名规则只覆盖离起点最近的 2000 个文件夹。',
  ],
  [
    'Git Bash cannot run',
    'Git Bash 无法在 AppContainer 中运行，而在其外只有资源限制生效。请完成沙箱的一次性设置，或使用 cmd 或 PowerShell。',
  ],
  [
    'Use Windows 10 1809 or later, with',
    '请使用 Windows 10 1809 及以上版本，并把应用放在 NTFS 磁盘上。',
  ],
  [
    'Use Windows 10 1809 or later, as',
    '请使用 Windows 10 1809 及以上版本，并以拥有用户配置文件的账户运行。',
  ],
  ['A self-test command read or wrote', '自检命令读写了允许的文件夹之外的文件。'],
  ['A self-test command wrote', '自检命令写入了被禁止的文件。'],
  ['A self-test command connected', '网络关闭时，自检命令仍连接到了本机。'],
  ["A self-test command went over its job's memory", '自检命令超出了内存限制。'],
  ["A self-test command went over its job's process", '自检命令超出了进程数限制。'],
  ['Set memoryLimit to null', '请把“内存”留空。'],
  ['Set processLimit to null', '请把“进程数”留空。'],
  ['Windows Defender Firewall holds', '这条规则依靠 Windows Defender 防火墙执行，请启动它的服务。'],
  ["A job's CPU rate", '本机无法限制命令的 CPU 用量。'],
  ["Remote Desktop's fair share", '这是远程桌面的 CPU 公平分配造成的。请把“CPU”留空。'],
  ['A refused program is ended', '被禁止的程序会在启动后片刻才被终止。'],
  [
    'A command cannot list the topmost',
    '命令无法列出磁盘最顶层的文件夹，而 npm、git 和 PowerShell 解析路径时需要这样做。',
  ],
  ['A command cannot open NUL', '命令无法打开 NUL，因此“> nul”和 git 都会失败。'],
  ['A command cannot connect to its own', '命令无法连接自己的 localhost，因而也无法连接它的代理。'],
  ['Check for a firewall', '请检查是否有防火墙拦截了 AppContainer。'],
  ['A command cannot run the programs in {}', '命令无法运行这些文件夹中的程序：{}'],
  ['Run `{}`, which asks once', '请运行 {}，它只需要管理员同意一次。'],
  ['Run `{}` again. Until then', '请再次运行 {}。在此之前，命令不会使用这些账户运行。'],
  ["The sandbox's accounts do not work here: {}", '沙箱的专用账户在本机无法工作：{}'],
  ["The sandbox's accounts did not hold", '以沙箱的专用账户运行时，自检命令没有受到规则的约束。'],
  [
    'In an AppContainer, Git Bash',
    '在 AppContainer 中，Git Bash 和 pip 无法使用，npm 和 git 也可能无法使用。',
  ],
  [
    'A command can read what every user',
    '本机所有用户都能读取的内容（例如数据盘），命令也能读取；所有用户都能写入的位置（例如 ProgramData），命令也能写入。',
  ],
  [
    "Windows' own services",
    'Windows 自身的服务不受这些防火墙规则约束，因此命令可以通过 DNS 查询任意域名，也可能借助文件共享等服务访问其他电脑。',
  ],
  [
    'A hostile command can get round',
    '恶意命令可以借助同一账户的其他进程绕过资源限制，也可以给之后使用同一账户的会话留下东西。',
  ],
  [
    "A command cannot use Windows' own TLS",
    '命令无法使用 Windows 自带的 TLS，因此 curl、git 和 PowerShell 访问 https 会失败。',
  ],
  [
    'A command can connect to localhost only',
    '命令只能连接 localhost 上 QIMING_LOCAL_PORTS 范围内的端口，因此在其他端口上访问自己所启动服务的测试会失败。',
  ],
  ['Have the server listen on', '请让服务监听 127.0.0.1 上该范围内的最后一个端口。'],
  [
    'A refused file is not reported',
    '被拒绝的文件访问不会上报，因此没有提示，也不会询问；用户的软件包缓存也不与命令共享。',
  ],
  [
    'sshAgent is refused, secrets',
    '不支持 sshAgent；使用 Windows 自带 TLS 的程序用不上 secrets；启动时网络关闭的命令无法在运行中获得网络。',
  ],
  [
    'For git, use an HTTPS remote',
    '使用 git 时，请改用 HTTPS 远程地址，把令牌放进 secrets，并把 http.sslBackend 设为 openssl。',
  ],
  ['Open a path ahead', '请事先用 allowRead、allowWrite 或 requestAccess 开放路径。'],
  ['An AppContainer does not work here: {}', 'AppContainer 在本机无法工作：{}'],
  ['A restricted token does not work here either: {}', '受限令牌在本机也无法工作：{}'],
  ['Check that this user may write in {}', '请确认当前用户可以写入 {}。'],
];

const DOCKER: Template[] = [
  ['Docker did not start a test container', 'Docker 未能及时启动测试容器。'],
  ['Restart Docker', '请重启 Docker。'],
  ["The sandbox's helper did not run in {}: {}", '沙箱的辅助程序无法在 {} 中运行：{}'],
  [
    "Use an image for this machine's processor",
    '请使用适合本机处理器的镜像，以及 Docker 自带的运行时。',
  ],
  ["Use an image for this machine's, or", '请使用适合本机处理器的镜像，或正式发布的软件包。'],
  [
    "This package has no helper for the image's processor, {}",
    '此软件包没有适用于该镜像处理器（{}）的辅助程序。',
  ],
  ['Docker runs Windows containers', 'Docker 当前运行的是 Windows 容器。'],
  ['Switch it to Linux containers', '请切换到 Linux 容器。'],
  ['Docker has no image {}', 'Docker 中没有镜像 {}。'],
  ['Build it: docker {}', '请构建镜像：docker {}'],
  ['Get it: docker {}', '请获取镜像：docker {}'],
  ['This user may not use Docker at {}', '当前用户无权使用位于 {} 的 Docker。'],
  [
    'Join the group docker',
    '请加入 docker 用户组（sudo usermod -aG docker $USER）后重新登录，或使用免 root 的 Docker。',
  ],
  ['Docker does not answer at {}', '位于 {} 的 Docker 没有响应。'],
  ['Start Docker, or', '请启动 Docker，或用 DOCKER_SOCKET 或 DOCKER_HOST 指定它的套接字。'],
  [
    'The engine must see',
    'Docker 引擎必须能访问本机的文件夹：请使用本地引擎，并在 Docker Desktop 中共享这些文件夹。',
  ],
  ['Try "docker info"', '请试着运行 docker info；如果失败，请重启 Docker。'],
  ['Docker could not {}: {}', 'Docker 操作失败：{2}'],
  [
    "The container's seccomp profile",
    '容器的 seccomp 配置或内核不允许逐项检查文件操作，因此只有挂载范围生效：文件名规则、其中被禁止的路径和受保护的位置均不生效。',
  ],
  [
    'Use Docker 20.10.10',
    '请在 Linux 5.14 及以上版本中使用 Docker 20.10.10 及以上版本，并保持其默认配置。',
  ],
  ['This engine has no cgroup', '此 Docker 引擎无法为部分限制使用 cgroup，因此改为监控。'],
  ['With rootless Docker', '使用免 root 的 Docker 时，请把 cgroup v2 的控制器委派给当前用户。'],
];

const PORTABLE: Template[] = [
  ['For a stronger sandbox', '如需更强的沙箱，请使用原生后端或 Docker 后端。'],
  [
    'Commands run in a thread',
    '命令在应用的线程中运行，不借助系统的隔离机制。其内存按应用自身的增长来监控。',
  ],
  ['A worker may use one whole core', '一个工作线程可能占满一个核心。'],
  ['The portable back end is not installed', '尚未安装便携后端。'],
  [
    'Run "exec-in-sandbox install-runtime", or add it to the app: {}',
    '请运行 exec-in-sandbox install-runtime，或把它加入应用：{}',
  ],
];

export const NOTES = [...STORE, ...PACKAGE, ...LINUX, ...MACOS, ...WINDOWS, ...DOCKER, ...PORTABLE];
