# The manuals that the questions ask about, as Debian 12 installs them. The answers in tuning.yaml and
# measured.yaml are short phrases quoted from them.
python:
  credit: Python 3.11 documentation, by the Python Software Foundation (PSF-2.0)
  package: python3.11-doc
  version: 3.11.2-6+deb12u9
  language: en
  path: /usr/share/doc/python3.11/html
  files: "*.html"
  without: ["genindex*", contents.html, py-modindex.html, search.html]
git:
  credit: Git's documentation, by the Git contributors (GPL-2.0-only)
  package: git-doc
  version: 1:2.39.5-0+deb12u3
  language: en
  path: /usr/share/doc/git-doc
  files: "*.txt"
policy:
  credit: Debian Policy Manual, by the Debian Policy contributors (GPL-2.0-or-later)
  package: debian-policy
  version: 4.6.2.0
  language: en
  path: /usr/share/doc/debian-policy/policy.pdf.gz
reference-zh:
  credit: Debian Reference, by Osamu Aoki and its Chinese translators (GPL-2.0-or-later)
  package: debian-reference-zh-cn
  version: "2.100"
  language: zh
  path: /usr/share/debian-reference
  files: "*.zh-cn.html"
  without: ["index.*"]
faq-zh:
  credit: The Debian GNU/Linux FAQ, by its authors and Chinese translators (its own permissive notice)
  package: debian-faq-zh-cn
  version: "11.1"
  language: zh
  path: /usr/share/doc/debian/FAQ/zh-cn
  files: "*.zh-cn.html"
  without: ["index.*"]
