# Model-written questions with model-labelled answers, about the manuals in manuals.yaml. The ranking was
# tuned on these. A question with no `answers` has none in its manual; `cross` is in the other language.
- corpus: python
  question: I listed my top-level folder in setup.py but the folders nested inside it didn't get installed. Why?
  answers:
  - you have sub-packages, they must be explicitly listed
- corpus: python
  question: Which folder does Python look in first when I import something?
  answers:
  - first entry in the module search path is the directory
  - The directory containing the input script
- corpus: python
  question: Can I build my C add-on just one time and have it keep loading after people upgrade Python?
  answers:
  - The extension will work without recompilation
  - compiled once and work with multiple versions of Python
- corpus: python
  question: Huge nested lists flood my debug logs. Is there something that prints a shortened version?
  answers:
  - limits on the size of the resulting strings
  - avoid the generation of representations which are excessively long
- corpus: python
  question: How can I have some code run automatically when an object gets freed from memory?
  answers:
  - cleanup function to be called when an object is garbage collected
  - Return a callable finalizer object which will be called
  - to be invoked when an object is garbage collected, without needing
- corpus: python
  question: In my C code something failed in a destructor and there's no caller to hand the error to. How should I report it?
  answers:
  - has been set but it is impossible for the interpreter
- corpus: python
  question: I caught an error and want to tack on which record I was working on before passing it up, without wrapping it in a new one.
  answers:
  - useful to add information after the exception was caught
  - notes which appear in the standard
  - used to enrich exceptions with context information
- corpus: python
  question: On Windows, how can I hand an open network connection over to another running program?
  answers:
  - Duplicate a socket and prepare it for sharing
- corpus: python
  question: When I stream through an XML file, the text inside one tag sometimes reaches my callback in pieces. Is that a bug?
  answers:
  - parsers may return all contiguous character data in a single chunk
- corpus: python
  question: Why does py_compile.compile only print a message instead of throwing when the file has a syntax error?
  answers:
  - an error string is written to
- corpus: python
  question: Can I batch several XML-RPC calls so there is only one round trip?
  answers:
  - provides a way to encapsulate multiple calls
  - Calling the object itself causes all stored calls
- corpus: python
  question: Pool.imap is really slow over millions of tiny items. What should I tune?
  answers:
  - very long iterables using a large value for
- corpus: python
  question: How do I subscribe to an MQTT topic and reconnect when the broker drops?
- corpus: python
  question: How do I set the background colour of a cell in an .xlsx workbook?
- corpus: python
  question: 解析邮件时，出现在邮件头之后、第一个分隔线之前的那段文字去哪里取？
  answers:
  - attribute contains this leading extra-armor text for MIME
  cross: true
- corpus: git
  question: Can I have one compare program for the terminal and a different windowed one, and pick when I run it?
  answers:
  - the default diff tool will be read from the configured
- corpus: git
  question: I emailed some fixes to a project a while ago. How can I tell which ones they took?
  answers:
  - to determine if a series of patches has been
  - you can see whether your changes have been applied
- corpus: git
  question: Can I have some settings that only kick in while I'm on a release branch?
  answers:
  - currently checked out matches the pattern, the include condition
  - you would like to apply a configuration to
- corpus: git
  question: My script tacks a Reviewed-by line onto commit messages. How do I control what happens if there's one there already?
  answers:
  - performed when there is already at least one trailer
- corpus: git
  question: I pushed my work to my own server. Can git write the note that tells the maintainer what I did and where to get it?
  answers:
  - Generate a request asking your upstream project to pull changes
- corpus: git
  question: How can I get my patches to show up as unsent messages in my mail app, so I can look them over and send them from there?
  answers:
  - This command uploads a mailbox generated with
- corpus: git
  question: I edited the timer for git's background housekeeping on Linux and my edits got wiped. How do I make them stick?
  answers:
  - so any customization should be done by
- corpus: git
  question: I cloned only the last few commits. How does git remember where the history is cut off, so it doesn't think the repo is broken?
  answers:
  - pretend as if they are root commits
- corpus: git
  question: In a script using git merge-tree, what is the right way to tell which files clashed?
  answers:
  - Do NOT look through the resulting toplevel tree
- corpus: git
  question: How do I make git fsck stop listing all those dangling blobs?
  answers:
  - can be used to omit this information from the output
  - to suppress these messages, and still
- corpus: git
  question: How do I make a commit message move a Jira ticket to Done?
- corpus: git
  question: 怎样不用跑单独的服务，就让同一台机器上同组的几个同事都能往一个新建的仓库里推送？
  answers:
  - allows users belonging to the same group to push into that
  cross: true
- corpus: policy
  question: My package needs to run a cleanup every night. Where do I put that?
  answers:
  - wants to install a job that has to be executed via cron
- corpus: policy
  question: Do I have to paste the whole GPL text into my package?
  answers:
  - rather than quoting them in the copyright file
- corpus: policy
  question: I made a shortcut pointing at a gzipped file. Does it matter what I call it?
  answers:
  - should always have the same file extension as the referenced file
  - referencing compressed files must have the same file extension
- corpus: policy
  question: I made up my own header in debian/control but it's missing from the finished .deb. How do I get it in there?
  answers:
  - followed by one or more of the letters BCS
  - the field will appear in binary package control files
- corpus: policy
  question: Can my install script count on someone being at the keyboard to answer a question?
  answers:
  - scripts are not guaranteed to run with a controlling
- corpus: policy
  question: How chatty should my package be while it's being set up?
  answers:
  - should avoid producing output which is unnecessary for the user
- corpus: policy
  question: How do I get my app launched when someone clicks a myapp:// address?
  answers:
  - or open links with a given URI
- corpus: policy
  question: Does an unversioned Provides satisfy a Depends with >= 1.0?
  answers:
  - it will not satisfy versioned dependencies or violate versioned
- corpus: policy
  question: How do I work out the alternatives priority for an x-window-manager?
  answers:
  - Start with a priority of 40
- corpus: policy
  question: What unit is Installed-Size in?
  answers:
  - installed size in bytes, divided by 1024 and rounded up
- corpus: policy
  question: Where should my package install its AppArmor profile, and must it be in enforce mode?
- corpus: policy
  question: 一个包的所有文件都被另一个包接管之后，原来那个包会怎么样？
  answers:
  - It will be marked as not wanted on the system
  cross: true
- corpus: reference-zh
  question: 格式化硬盘时不知道选哪种格式，一般用哪个好？
  answers:
  - 强烈推荐使用这个文件系统
- corpus: reference-zh
  question: 怕硬盘坏了资料全丢，多存的那一份应该放在哪儿？
  answers:
  - 最好是在不同的磁盘和机器上
- corpus: reference-zh
  question: 自己编译装上的软件没有卸载命令，怎么清理干净？
  answers:
  - 如果你十分确信安装进程把文件都放在了
- corpus: reference-zh
  question: 本机发出去的信对方一直收不到，也没有退信，可能是什么原因？
  answers:
  - 一个邮件能够被任何主机静悄悄的拒绝
- corpus: reference-zh
  question: 家里几台电脑没有域名服务器，能不能直接用机器名互相访问？
  answers:
  - 主机名还能够通过组播
- corpus: reference-zh
  question: 手动挂上 U 盘以后，里面的中文名字全是乱码，怎么解决？
  answers:
  - 你需要给文件名提供明确的挂载选项
- corpus: reference-zh
  question: 给账户设口令时，哪些东西容易被别人蒙中，最好别用？
  answers:
  - 密码中不要使用可以猜到的词
- corpus: reference-zh
  question: 改 PAM 设置之前要做什么准备，免得自己登不进去？
  answers:
  - 你必须有一个准备好的救援
- corpus: reference-zh
  question: LaTeX 编译很大的文档时报容量不够，怎么办？
  answers:
  - 当文档变得更大时，TeX 有时会出错
- corpus: reference-zh
  question: 怎么设置用指纹解锁登录？
- corpus: reference-zh
  question: Is there a locale that sorts the old plain way but still handles non-English characters?
  answers:
  - 同时还想优雅的处理
  cross: true
- corpus: reference-zh
  question: The function keys don't reach Midnight Commander in my terminal window. Why?
  answers:
  - 功能键的按键触发消息可能会被终端程序截取
  cross: true
- corpus: faq-zh
  question: 办公室十几台电脑，每台都去网上拉一遍同样的补丁太费流量，有什么办法？
  answers:
  - 如果您的网络上有多台
  - 且任何文件只下载一次
- corpus: faq-zh
  question: 我们学校有空闲的服务器和带宽，想帮忙提供下载，该找谁？
  answers:
  - 能镜像发行版部分或全部内容的系统资源
- corpus: faq-zh
  question: 自己改了内核配置，怎么把它做成能直接安装的包？
  answers:
  - 在配置完内核后，只需要运行以下命令
- corpus: faq-zh
  question: Debian 最早是谁搞起来的，哪一年？
  answers:
  - 建立，最初受到自由软件基金会的
- corpus: faq-zh
  question: 我想把系统刻成光盘拿去卖钱，要先申请或者交钱吗？
  answers:
  - 您不需要支付任何费用
- corpus: faq-zh
  question: 为什么软件源里没有 Google Earth？
  answers:
  - 而且第三方完全不能重新发布它
- corpus: faq-zh
  question: rcN.d 里的文件名开头的 K、S 和数字是什么意思？
  answers:
  - 后面的两位数表示脚本执行的顺序
- corpus: faq-zh
  question: 怎么在 Windows 的 WSL 里安装 Debian？
- corpus: faq-zh
  question: What stops moving into testing when a release gets close?
  answers:
  - 的软件包迁移都会被暂停
  - 中的新软件包都不能迁移到
  cross: true
