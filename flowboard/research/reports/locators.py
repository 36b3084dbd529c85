"""A locator in Chinese. The document's own words, which are in quotation marks, stay as they are."""

import re

_NUMBERED = {"page": "第 {} 页", "line": "第 {} 行", "slide": "第 {} 张幻灯片", "paragraph": "第 {} 段"}
_NUMBERED |= {"table": "第 {} 个表格", "row": "第 {} 行", "cell": "单元格 {}", "section": "第 {} 节"}
_WORDS = {
    "heading ": "标题",
    " under ": "，上级标题",
    "sheet ": "工作表",
    "page header or footer": "页眉或页脚",
    "page header": "页眉",
    "page footer": "页脚",
    "comment or form field": "批注或表单域",
    "comment": "批注",
    "footnote": "脚注",
    "endnote": "尾注",
    "notes": "备注",
    "text box": "文本框",
    "chart": "图表",
    "diagram": "图示",
    "table": "表格",
    "layout": "版式",
    "picture description": "图片说明",
    "tracked deletion": "修订中删除的文字",
    "tracked insertion": "修订中插入的文字",
    "hidden text": "隐藏文字",
    "end of the document": "文末",
    " (hidden row)": "（隐藏行）",
    " (hidden)": "（隐藏）",
    " (OCR)": "（OCR 识别）",
    " to ": " 至 ",
    ", with ": "及",
    ", ": "，",
}
_PART = re.compile(
    rf'"(?P<title>[^"]*)"|(?P<unit>{"|".join(_NUMBERED)})s? (?P<number>[A-Z]*\d[\w:-]*)|'
    r" \(printed (?P<printed>[^()]+)\)|" + "|".join(map(re.escape, _WORDS))
)
_IN_A_REVISION = re.compile(r"removed |lines? \S+ ")


def in_chinese(locator: str) -> str:
    return locator if _IN_A_REVISION.match(locator) else _PART.sub(_translated, locator)


def _translated(part: re.Match[str]) -> str:
    if part["title"] is not None:
        return f"「{part['title']}」"
    if part["printed"]:
        return f"（印刷页码 {part['printed'].replace(' to ', ' 至 ')}）"
    if part["unit"]:
        return _NUMBERED[part["unit"]].format(part["number"])
    return _WORDS[part[0]]
