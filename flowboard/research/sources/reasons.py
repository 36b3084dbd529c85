"""Why a source was not read, in Chinese. Runs store the English, which stays if it is not listed here."""

import re
from functools import cache

from flowboard.research.reports.locators import in_chinese

# `{}` stands for a name or a number, `{place}` for a sheet's name and `{what}` for another of these phrases.
_CHINESE = {
    # Files that are not opened
    "an image, sound or video": "图片、音频或视频",
    "an archive; unpack it to have it searched": "压缩包，解压后才能检索",
    "a format that is not read; save it as PDF, DOCX, PPTX, XLSX or text": (
        "不支持此格式，请另存为 PDF、DOCX、PPTX、XLSX 或文本"
    ),
    "a link that leaves the folder": "指向文件夹之外的链接",
    "a link within the folder": "文件夹内的链接",
    "does not exist": "不存在",
    "its name is not UTF-8": "文件名不是 UTF-8 编码",
    "holds credentials": "含有凭据",
    "git's or flowboard's own files": "git 或 flowboard 自己的文件",
    "is part of .git. The git tool shows history": "属于 .git",
    "holds flowboard's record of runs": "flowboard 的运行记录",
    "may hold secrets": "可能含有机密",
    "ignored by .gitignore": "已被 .gitignore 忽略",
    "a file that Office or the system keeps for itself": "Office 或系统自用的文件",
    "not a regular file": "不是普通文件",
    "Sphinx's copy of the pages beside it": "Sphinx 保存的页面副本",
    "installed or generated files": "安装或生成的文件",
    "minified or generated code": "压缩或生成的代码",
    "holds no text": "没有文字",
    "cannot be read: {what}": "无法读取：{what}",
    "Permission denied": "没有权限",
    # Files that are refused
    "it is larger than {} MB. Split it": "超过 {} MB，请拆分",
    "it unpacks to more than {} MB. Split it": "解压后超过 {} MB，请拆分",
    "it holds more than {} files. Name smaller folders": "超过 {} 个文件，请指定较小的文件夹",
    "it holds more than {} characters. Split it": "超过 {} 个字符，请拆分",
    "it holds more than {} parts. Split it": "内含超过 {} 个部件，请拆分",
    "it holds more than {} XML tags. Split it": "超过 {} 个 XML 标签，请拆分",
    "it takes more than {} seconds to read. Split it": "读取超过 {} 秒，请拆分",
    "its XML is nested more than {} deep. Save it again": "XML 嵌套超过 {} 层，请重新保存",
    "its content is nested too deeply to be read whole. Save it as a PDF": "内容嵌套过深，请另存为 PDF",
    "its HTML is nested too deeply to be read whole. Save it as text or PDF": (
        "HTML 嵌套过深，请另存为文本或 PDF"
    ),
    "it defines XML entities, which are not expanded. Save it again": "定义了 XML 实体，请重新保存",
    "it has a password, or an older format. Save it as {}, with no password": (
        "设有密码或是旧版格式，请另存为不带密码的 {}"
    ),
    "this is not a readable {} file. Save it again, with no password": (
        "不是可读的 {} 文件，请不带密码重新保存"
    ),
    "this book is protected by DRM. Use a copy that is not": "此书受 DRM 保护，请改用不受保护的副本",
    "it holds no text, only {what}": "没有文字，只有：{what}",
    "it is not UTF-8 text. If it is text, save it as UTF-8, or {what}": (
        "不是 UTF-8 文本。如果是文本，请另存为 UTF-8，或{what}"
    ),
    "set flowboard.encoding in settings.json, to gb18030 or utf-16 for example": (
        "在 settings.json 中设置 flowboard.encoding，例如 gb18030 或 utf-16"
    ),
    "it is neither UTF-8 text nor {}, which flowboard.encoding names. If it is text, save it as UTF-8": (
        "既不是 UTF-8 文本，也不是 flowboard.encoding 指定的 {}。如果是文本，请另存为 UTF-8"
    ),
    "this PDF needs a password. Save a copy without one": "此 PDF 需要密码，请另存一份不带密码的副本",
    "this is not a readable PDF. Export it again": "不是可读的 PDF，请重新导出",
    "this PDF has more than {} pages. Split it": "此 PDF 超过 {} 页，请拆分",
    "page {} of this PDF is damaged, or needs more than {} MB of memory. Export it again": (
        "此 PDF 的第 {} 页已损坏，或需要超过 {} MB 内存，请重新导出"
    ),
    "this PDF takes more than {} seconds to read, or one of its pages more than {}. "
    "Split it, or export it again": "读取此 PDF 超过 {} 秒，或其中一页超过 {} 秒，请拆分或重新导出",
    "this PDF holds no readable text, and OCR found none or failed": "此 PDF 没有可读的文字，OCR 也未能识别",
    "this PDF holds no readable text. If it is a scan, or its fonts do not name their letters, "
    "it needs OCR: install flowboard's ocr extra": (
        "此 PDF 没有可读的文字。如果是扫描件，或字体缺少字符映射，则需要 OCR：请安装 flowboard 的 ocr 扩展"
    ),
    # Pages that are not fetched
    "it is larger than {} MB": "超过 {} MB",
    "it redirects more than {} times": "重定向超过 {} 次",
    "it did not arrive within {} seconds": "{} 秒内未收到",
    "the connection failed ({})": "连接失败（{}）",
    "the host {} was not found": "找不到主机 {}",
    "{} has the private address {}. The user can permit it for a new run with FLOWBOARD_ALLOWED_HOSTS": (
        "{} 的地址 {} 是内网地址，可在新的运行中用 FLOWBOARD_ALLOWED_HOSTS 允许访问"
    ),
    "{} is not an http or https URL": "{} 不是 http 或 https 网址",
    "it is {what}, and only HTML, text, PDF, DOCX, PPTX, XLSX and EPUB can be read": (
        "类型是 {what}，而只能读取 HTML、文本、PDF、DOCX、PPTX、XLSX 和 EPUB"
    ),
    "of no stated type": "未注明的类型",
    "it holds no text; it may need JavaScript, which is not run": "没有文字；可能需要运行 JavaScript",
    "it came compressed as {}, which was not asked for": "使用了未请求的压缩方式 {}",
    "its compression is damaged": "压缩数据已损坏",
    "it was cut off": "传输中断",
    "this run has made its {} fetches a minute; the next is possible in {} s": (
        "已达到每分钟 {} 次页面请求的上限，{} 秒后才能再次请求"
    ),
}
# What a document's text lacks. Several are joined by semicolons.
_LACKS = {
    "scanned pages? {} ({what})": "第 {} 页是扫描页（{what}）",
    "install flowboard's ocr extra to read scans": "读取扫描件需安装 flowboard 的 ocr 扩展",
    "OCR reads at most {} pages of a file": "每个文件最多 OCR 识别 {} 页",
    "OCR found no text, or failed": "OCR 未能识别出文字",
    "damaged pages? {}": "第 {} 页已损坏",
    "{} attached files?": "{} 个附件",
    "an XFA form": "XFA 表单",
    "formulas with no stored value in sheet {place} ({what}; save it in Excel)": (
        "工作表{place}中没有保存结果的公式（{what}；请在 Excel 中保存一次）"
    ),
    "sheet {place}": "工作表{place}",
    "section {}": "第 {} 节",
    "{what} in sheet {place}": "工作表{place}中的{what}",
    "{what} on pages? {}": "第 {1} 页的{what}",
    "{what} on slides? {}": "第 {1} 张幻灯片的{what}",
    "pictures": "图片",
    "embedded files": "嵌入文件",
    "handwriting": "手写内容",
    "sound or video": "音频或视频",
    "the values of a chart": "图表数值",
    "a missing chart": "图表（已缺失）",
    "a missing diagram": "图示（已缺失）",
    "everything": "全部内容",
    "and {} more": "另有 {} 项",
    "{} and {} more": "{}，另有 {} 个",
}
_SLOT = re.compile(r"\{(\w*)\}")
_SHEET = r'("[^"]*"(?: \(hidden\))?)'
_ONE_LACK = re.compile(r'(?:"[^"]*"|\([^()]*\)|[^;])+')
_LONGEST = 2_000  # a server can word a reason too


def reason_in_chinese(reason: str) -> str:
    if len(reason) > _LONGEST:
        return reason
    if whole := _translated(reason.rstrip("."), of_lacks=False):
        return whole
    lacks = [each.strip() for each in _ONE_LACK.findall(reason)]
    translated = [_translated(each, of_lacks=True) for each in lacks]
    if not any(translated):
        return reason
    return "；".join(chinese or english for chinese, english in zip(translated, lacks, strict=True))


def _translated(text: str, *, of_lacks: bool) -> str | None:
    for english, chinese in (_LACKS if of_lacks else _CHINESE).items():
        if found := _pattern(english).fullmatch(text):
            values, named = found.groups(), {}
            for slot, value in zip(_SLOT.findall(english), values, strict=True):
                if slot:
                    named[slot] = in_chinese(value) if slot == "place" else reason_in_chinese(value)
            return chinese.format(*values, **named)
    return None


@cache
def _pattern(english: str) -> re.Pattern[str]:
    """`s?` is an optional plural."""
    pieces = _SLOT.split(english)
    pieces[::2] = [re.escape(each).replace(r"s\?", "s?") for each in pieces[::2]]
    pieces[1::2] = [_SHEET if slot == "place" else "(.+?)" for slot in pieces[1::2]]
    return re.compile("".join(pieces))
