# Model-written questions with model-labelled answers, about the manuals in manuals.yaml. No ranking was
# tuned on these. A question with no `answers` has none in its manual; `cross` is in the other language.
- corpus: python
  question: My labels are defined at import time, before the user has picked a language. How can they still show up in the right language?
  answers:
  - need to mark strings for translation, but defer actual
- corpus: python
  question: I have a bunch of jobs and some can't start until others are finished. How do I work out what order to run them in?
  answers:
  - ordering is just a valid sequence for the tasks
  - Provides functionality to topologically sort a graph
- corpus: python
  question: If I move a link to another drive, do I get the link or a copy of what it points at?
  answers:
  - symlink rather than copying the target file contents
  - a new symlink pointing to the target
- corpus: python
  question: The server says a download is image/png. How do I work out what ending to give the saved file?
  answers:
  - Guess the extension for a file based on its MIME type
  - Guess the extensions for a file based on its MIME type
- corpus: python
  question: I read a text file saved by Notepad and the first line starts with some weird invisible junk. How do I get rid of it?
  answers:
  - will skip those three bytes if they appear
  - codec to automatically skip the mark
- corpus: python
  question: When attaching something to a mail that is nearly all ordinary text with a few odd bytes, which encoding takes the least room?
  answers:
  - encoding is designed for data where there are relatively
- corpus: python
  question: My full-screen terminal app blinks whenever I redraw its panes. How do I make it smooth?
  answers:
  - update the screen and prevent annoying screen flicker
  - update multiple windows, you can speed performance
- corpus: python
  question: I have a function that takes two items and returns -1, 0 or 1. How do I order a list with it?
  answers:
  - Transform an old-style comparison function to a
  - to make it usable as a key function
  - function that expects two arguments and return a new callable
- corpus: python
  question: I have a hash from /etc/shadow. How do I tell whether what the user typed matches it?
  answers:
  - Checking a password is usually done by passing the plain-text password
  - password as salt when checking for a password
- corpus: python
  question: How do I stop pprint from alphabetizing my dict?
  answers:
  - otherwise they will display in insertion order
  - their keys in insertion order, otherwise the dict keys will be sorted
  - is set to false, the dictionaries retain
- corpus: python
  question: bisect keeps running my expensive key on the same items. How can I avoid that?
  answers:
  - If the key function isn’t fast, consider wrapping it
- corpus: python
  question: What does round() do with a Fraction that is exactly between two whole numbers?
  answers:
  - The first version returns the nearest
- corpus: python
  question: How do I generate a QR code image for a link?
- corpus: python
  question: How do I add a migration after changing a Django model?
- corpus: python
  question: 怎样把当前是被哪些函数一层层调用过来的打印出来，而不用抛异常？
  answers:
  - stack trace entries (starting from the invocation
  cross: true
- corpus: git
  question: Can I set up a short nickname for a long server address, so I don't have to type it for every repo I clone from there?
  answers:
  - a large number of similarly-named remote repositories
- corpus: git
  question: One stored version of a file is damaged and nobody else has a copy. Is there any way to rebuild it?
  answers:
  - version by looking at those older and
- corpus: git
  question: I dragged my extra checkout of the same repo to a different folder and now git has lost track of it. How do I fix that?
  answers:
  - will reestablish the connection. If multiple linked worktrees
  - of each linked worktree will reestablish all connections
- corpus: git
  question: I want to bring someone else's repo into a folder of mine, keeping its past commits, without using submodules.
  answers:
  - to merge the project as its own subdirectory
  - Subtrees allow subprojects to be included within a subdirectory
- corpus: git
  question: Our repo has become huge. How do I find out which branch is eating the space?
  answers:
  - Report the disk size of each branch
- corpus: git
  question: When I list my branches, one is light blue with a + in front of it. What does that mean?
  answers:
  - be highlighted in cyan and marked with a plus sign
- corpus: git
  question: Edits only a few lines apart are shown as separate blocks when I view my changes. Can I get them joined up?
  answers:
  - thereby fusing hunks that are close to each other
- corpus: git
  question: filter-branch with --tree-filter takes hours just to drop one file. Is there a quicker way?
  answers:
  - does not check out the tree, which makes it much
- corpus: git
  question: I ran git init by accident in a project that already had a repo. Did I lose anything?
  answers:
  - in an existing repository is safe
- corpus: git
  question: What does the similarity index line in a diff mean?
  answers:
  - The similarity index is the percentage of unchanged lines
- corpus: git
  question: How do I cache dependencies between jobs in a GitLab CI pipeline?
- corpus: git
  question: 列出分支时显示的提交号太短了，怎么让它多显示几位？
  answers:
  - In the verbose listing that show the commit object name
  cross: true
- corpus: policy
  question: How do I say that my package can be built as an ordinary user, with no admin rights?
  answers:
  - Declares that neither root nor fakeroot is required
- corpus: policy
  question: Should the site I'm packaging drop its pages straight into the folder Apache serves?
  answers:
  - Web Applications should try to avoid storing files
- corpus: policy
  question: The folder my daemon keeps its pid file in is gone every time the machine restarts. Why?
  answers:
  - is cleared at boot, normally by being a mount point
  - are normally not persistent across
- corpus: policy
  question: Can one upload go to both unstable and experimental at once?
  answers:
  - archive software only supports listing a single distribution
- corpus: policy
  question: Is it OK for my package to download stuff from the internet while it compiles?
  answers:
  - required targets must not attempt network access
- corpus: policy
  question: The original author's makefile uses optimisation settings I don't like. Am I allowed to change them?
  answers:
  - override the upstream author’s ideas about which compilation options are best
- corpus: policy
  question: How do I tell people where the git repo for my packaging lives?
  answers:
  - publicly accessible repository where the Debian source package is developed
- corpus: policy
  question: My program needs something that sends mail, and any of a dozen would do. Do I have to list every one?
  answers:
  - can simply depend on the virtual package without having to specify
- corpus: policy
  question: What values can I put in the Urgency field?
  answers:
  - low, medium, high, emergency, or critical
- corpus: policy
  question: Should a C++ library ship a symbols file or shlibs?
  answers:
  - maintaining exhaustive symbols information for a C++ library
  - libraries and other cases where tracking individual symbols is too difficult
- corpus: policy
  question: How many days does a package wait in the NEW queue before someone reviews it?
- corpus: policy
  question: 打包时想写上软件的官网地址，网址两边要不要加尖括号？
  answers:
  - URL without any surrounding characters such as
  cross: true
- corpus: reference-zh
  question: 图形界面下怎么切到全屏黑底的纯文字登录界面？
  answers:
  - 键前往字符控制台
  - 进入基于字符的登录提示符
- corpus: reference-zh
  question: 升级后某个软件坏了，想退回去，以前的安装包上哪儿找？
  answers:
  - 你可以在软件包缓存目录
  - 或从具有软件包缓存功能的机器中拷贝它
- corpus: reference-zh
  question: 想看看这次开机以后系统都记了些什么，用什么命令？
  answers:
  - 你可以显示从最后一次启动以来的日志
  - 最后一次启动开始的系统服务和内核日志
- corpus: reference-zh
  question: 有个驱动每次开机都自己跑起来，我不想要它，怎么禁掉？
  answers:
  - 如果你想避免自动加载某些内核模块
- corpus: reference-zh
  question: 有的网页说不支持我的浏览器，不让我进，有办法绕过去吗？
  answers:
  - 为了访问一些过度限制的网站
- corpus: reference-zh
  question: 中文的顿号和句号显示得怪怪的，像是别的国家的写法，怎么调？
  answers:
  - 不希望的字形变体会被没有配置的
  - 简单的配置存在的字体来避免这个问题
- corpus: reference-zh
  question: 不小心把一个程序文件的内容打印到终端，现在满屏乱码，怎么恢复？
  answers:
  - 屏幕会发狂，你可以在命令行输入
- corpus: reference-zh
  question: Wayland 下想从另一台电脑连过来操作桌面，用什么？
  answers:
  - 协议的桌面和应用，由远程主机上的
- corpus: reference-zh
  question: 用 gdb 调试系统自带的程序时看不到函数名，要装什么？
  answers:
  - 在通常的软件包里面会被移除
- corpus: reference-zh
  question: 笔记本的触摸板怎么打开轻触点击和双指滚动？
- corpus: reference-zh
  question: How can I have the SSH server start only when someone connects?
  answers:
  - 让我们修改为按需启动
  cross: true
- corpus: reference-zh
  question: Which group does a desktop user need to be in to change network settings?
  answers:
  - 通过下列命令使桌面用户
  cross: true
- corpus: faq-zh
  question: 电脑没有光驱，还能怎么装系统？
  answers:
  - 盘、直接从硬盘、或是使用
- corpus: faq-zh
  question: 删掉一个程序后，当初跟着它一起装上的那些东西怎么还留着？
  answers:
  - 大多数软件包管理工具不会卸载
  - 它们会跟踪自动安装的软件包
- corpus: faq-zh
  question: 在社区群发的邮件里骂人会有什么问题？
  answers:
  - 这种情况下说脏话是违法的
  - 不要泄愤；这很不礼貌
- corpus: faq-zh
  question: 每个版本那些奇怪的英文名字是怎么起的？
  answers:
  - 这些代号都来自皮克斯电影
- corpus: faq-zh
  question: 不想每次都手动打补丁，能让电脑自己隔段时间做一次吗？
  answers:
  - 任务定期升级系统。它默认只更新软件包列表
- corpus: faq-zh
  question: 软件包关系里的 Breaks 是什么意思？
  answers:
  - 无法同时配置在同一系统上
- corpus: faq-zh
  question: 能用 Alien 把 rpm 转成 deb 吗？
  answers:
  - 在不同的软件包格式之间进行转换
- corpus: faq-zh
  question: 开着安全启动（Secure Boot）装 Debian，怎么登记自己的密钥？
- corpus: faq-zh
  question: Where do I send a correction to this FAQ?
  answers:
  - 欢迎对本文档进行评论和补充
  cross: true
