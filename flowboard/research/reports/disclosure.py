"""The marks in a report, and its closing lines on what was checked, in English or Chinese."""

from collections import Counter
from collections.abc import Iterator

from flowboard.domain.draft_check import DraftCheck, Flag
from flowboard.domain.words import one_line
from flowboard.research.checking.shape import length_range
from flowboard.research.language import is_chinese
from flowboard.research.quality.reviews import upstream
from flowboard.research.reports.drafts import CLAIM_ID, PSEUDO_CITATION, URL
from flowboard.research.reports.markdown import as_markdown_text
from flowboard.research.results import ResearchResults

_ENGLISH = {
    "mark": " (⚠ {})",
    "note": " († {}; the reviewer let it stand)",
    "notice": "> **Marked ⚠ below: {}.** The text failed a check there. See “What was checked”, at the end.",
    "figure": "not in the cited source",
    "distant": "not in the cited passage",
    "misplaced": "the source seems to say this of something else",
    "rate": "the source gives another period or basis",
    "uncited": "no source cited",
    "calculation": "does not work out from cited figures",
    "quotation": "no source has these words",
    "negation": "the source may say the opposite",
    "conclusion": "rests on no cited claim",
    "title": "What was checked",
    "code": "By code, against the saved sources: the quotes in the source list, figures and dates "
    "({figures}), quotations ({quotations}) and calculations ({calculations}). "
    "Marked ⚠ in the text: {marked}.",
    "given": "Figures that only repeat the question or the outline, and were not checked: {}.",
    "model": "By a model: {supported} of {total} citations were judged to support their sentence, "
    "{unsupported} not to, and {unjudged} were not judged.",
    "no model": "No model has judged whether the citations support their sentences.",
    "conclusions": "Conclusions and recommendations ({}) are the writer's own reasoning, not a source's.",
    "unchecked": "Not checked by code: whether a figure is said of the right thing, whether a sentence "
    "keeps its source's meaning or negation, and statements that cite nothing ({}). Nothing checks that a "
    "source is right.",
    "limits": "Code tells what a figure is said of, and its period, only by the words that its sentence "
    "shares with the source. In a paraphrase, a translation or a calculation, a true figure can be given for "
    "the wrong thing with no mark. Not checked by code: whether a sentence keeps its source's meaning, "
    "conditions or negation, and statements that cite nothing ({}). Nothing checks that a source is right, "
    "or that a reviewing model read what it approved.",
    "overlooked": "It found support even for sentences that are marked ⚠ ({}).",
    "searched": "Searched: {}.",
    "words": "the given files, by words",
    "meaning": "the given files, by words and by meaning, with {}",
    "web": "the web, with {}",
    "borne out": "† {text}: {fault}. The reviewing model let it stand, saying: {reason} It rests this on: "
    "“{quote}”",
    "marked": "⚠ {text}: {fault}.",
    "cleared": "{text}: {fault}. The reviewing model let it stand, saying: {reason}",
    "unsupported": "The reviewing model found no support for: {}",
    "length": "It has {} words, where about {} were asked for.",
    "outline": "Headings of the outline that are missing or out of order: {}.",
    "request": "The writer asked for evidence that it did not have: {}",
    "rewritten": "This text was made from a checked draft by another node. It was not checked itself.",
    "comma": "; ",
}
_CHINESE = {
    "mark": "（⚠ {}）",
    "note": "（† {}；审阅模型认为可以保留）",
    "notice": "> **下文有 {} 处标有 ⚠**：这些内容未通过核查，详见文末「核查说明」。",
    "figure": "所引来源中没有此数字",
    "distant": "所引段落中没有此数字",
    "misplaced": "来源中此项似乎另有所指",
    "rate": "周期或计量对象与来源不同",
    "uncited": "未注明来源",
    "calculation": "无法由所引数字算出",
    "quotation": "来源中没有这段原话",
    "negation": "来源的意思可能相反",
    "conclusion": "此结论未引用依据",
    "title": "核查说明",
    "code": "程序已对照保存的来源核查：来源列表中的引文、{figures} 处数字和日期、"
    "{quotations} 处引语、{calculations} 处计算。正文中标有 ⚠ 的有 {marked} 处。",
    "given": "另有 {} 处数字出自问题或提纲，未经核查。",
    "model": "模型审阅：{total} 处引用中，{supported} 处被判定为支持所在句子，"
    "{unsupported} 处不支持，{unjudged} 处未作判定。",
    "no model": "引用是否支持所在句子，未经模型审阅。",
    "conclusions": "{} 处结论和建议是撰写模型的推断，并非来源的说法。",
    "unchecked": "程序未核查：数字所指的对象是否正确，句子是否保持了来源的原意（包括肯定与否定），"
    "以及 {} 句未注明来源的陈述。来源本身是否正确也未经核查。",
    "limits": "程序只凭句子与来源共有的字词来判断数字所指的对象及其周期。经过改写、翻译或计算后，"
    "真实的数字即使用错了对象，也可能没有标记。程序未核查：句子是否保持了来源的原意（包括条件、肯定与否定），"
    "以及 {} 句未注明来源的陈述。来源本身是否正确、审阅模型是否认真读过它所认可的内容，也未经核查。",
    "overlooked": "其中有 {} 句标有 ⚠，审阅模型仍判定为有依据。",
    "searched": "检索方式：{}。",
    "words": "按关键词检索所给文件",
    "meaning": "按关键词和语义检索所给文件，所用模型为 {}",
    "web": "用 {} 检索网页",
    "borne out": "† {text}：{fault}。审阅模型认为可以保留，理由：{reason} 依据：「{quote}」",
    "marked": "⚠ {text}：{fault}。",
    "cleared": "{text}：{fault}。审阅模型认为可以保留，理由：{reason}",
    "unsupported": "审阅模型认为引文不支持此句：{}",
    "length": "全文 {} 字，要求约 {} 字。",
    "outline": "提纲中缺失或顺序不符的标题：{}。",
    "request": "撰写模型提出还缺少证据：{}",
    "rewritten": "本文由其他节点根据已核查的草稿改写而成，本身未经核查。",
    "comma": "；",
}


def _phrases(research: ResearchResults) -> dict[str, str]:
    """A question in English may ask for a report in Chinese, and the marks stand inside the report."""
    result = research.writer.result if research.writer else None
    return _phrases_for(result.text if result else research.state.request)


def _phrases_for(text: str) -> dict[str, str]:
    return _CHINESE if is_chinese(CLAIM_ID.sub("", text)) else _ENGLISH


def with_marks(text: str, research: ResearchResults) -> str:
    """`text` is the writer's own, in which the flags have their places."""
    flags = research.draft_check.flags if research.draft_check else ()
    marks = [(flag, "mark") for flag in research.marked]
    marks += [(flag, "note") for flag in flags if flag.id in research.cleared_by]
    return _inserted(text, marks, _phrases(research))


def with_all_marks(text: str, check: DraftCheck) -> str:
    """For a draft that has been written again since, so that no review stands for it."""
    return _inserted(text, [(flag, "mark") for flag in check.flags], _phrases_for(text))


def _inserted(text: str, marks: list[tuple[Flag, str]], phrases: dict[str, str]) -> str:
    for flag, form in sorted(marks, key=lambda each: -each[0].end):
        text = text[: flag.end] + phrases[form].format(phrases[flag.kind]) + text[flag.end :]
    return text


def notice_of_marks(research: ResearchResults) -> str:
    """Empty for a draft that was stored without one, so that its report stays as it was."""
    if not (research.marked and research.draft_check and research.draft_check.announced):
        return ""
    return _phrases(research)["notice"].format(len(research.marked))


def closing_lines(research: ResearchResults) -> str:
    """Empty for a draft that an earlier release wrote, so that its report stays as it was."""
    phrases, check = _phrases(research), research.draft_check
    if check:
        lines = [*_searched(research, phrases), *_by_code(research, check, phrases)]
        lines += [*_by_model(research, phrases), *_overlooked(research, check, phrases)]
        lines += [*_unchecked(research, check, phrases), *_missed(research, check, phrases)]
    elif _follows_a_checked_draft(research):
        lines = [f"- {phrases['rewritten']}"]
    else:
        return ""
    return "\n".join([f"## {phrases['title']}\n", *lines])


def _follows_a_checked_draft(research: ResearchResults) -> bool:
    earlier = upstream(research.state, research.writer) if research.writer else ()
    return any(node.result and node.result.draft_check for node in earlier)


def _shown(text: str) -> str:
    """A model's words as plain text, with nothing that would pass for a source."""
    for reference in (URL, PSEUDO_CITATION, CLAIM_ID):
        text = reference.sub("…", text)
    return as_markdown_text(one_line(text, 400))


def _searched(research: ResearchResults, phrases: dict[str, str]) -> Iterator[str]:
    facts = (fact for result in research.ledger.results.values() for fact in result.facts)
    ways = []
    for by in dict.fromkeys(fact.by for fact in facts if fact.by):
        method, _, model = by.partition(":")
        if method in ("words", "meaning"):
            ways.append(phrases[method].format(as_markdown_text(model)))
        else:
            ways.append(phrases["web"].format(by))
    if ways:
        yield "- " + phrases["searched"].format(phrases["comma"].join(ways))


def _by_code(research: ResearchResults, check: DraftCheck, phrases: dict[str, str]) -> Iterator[str]:
    yield "- " + phrases["code"].format(marked=len(research.marked), **dict(check))
    for flag in check.flags:
        reason = research.cleared.get(flag.id)
        quote = research.cleared_by.get(flag.id, "")
        phrase = phrases["cleared" if reason else "marked"]
        if quote:
            phrase = phrases["borne out"]
        yield "  - " + phrase.format(
            text=_shown(flag.text), fault=phrases[flag.kind], reason=_shown(reason or ""), quote=_shown(quote)
        )


def _by_model(research: ResearchResults, phrases: dict[str, str]) -> Iterator[str]:
    counts = Counter(judgement.support for judgement in research.judgements.values())
    if counts["not judged"] == counts.total():
        yield f"- {phrases['no model']}"
        return
    yield "- " + phrases["model"].format(
        total=counts.total(),
        unjudged=counts["not judged"],
        supported=counts["supported"],
        unsupported=counts["unsupported"],
    )
    refused = (
        each for each in research.citations if research.judgements[each.label].support == "unsupported"
    )
    for sentence in dict.fromkeys(each.sentence for each in refused):
        yield "  - " + phrases["unsupported"].format(_shown(sentence))


def _overlooked(research: ResearchResults, check: DraftCheck, phrases: dict[str, str]) -> Iterator[str]:
    """The one sign that a reader can have of how closely the reviewer read."""
    marked = {citation.sentence for flag in research.marked for citation in research.citations_of(flag)}
    doubted = {
        each.sentence for each in research.citations if research.judgements[each.label].support != "supported"
    }
    if check.attributed and marked - doubted:
        yield "  - " + phrases["overlooked"].format(len(marked - doubted))


def _unchecked(research: ResearchResults, check: DraftCheck, phrases: dict[str, str]) -> Iterator[str]:
    if check.conclusions:
        yield "- " + phrases["conclusions"].format(check.conclusions)
    if check.given:
        yield "- " + phrases["given"].format(check.given)
    limits = phrases["limits" if check.attributed else "unchecked"]
    yield "- " + limits.format(len(research.draft.uncited if research.draft else ()))


def _missed(research: ResearchResults, check: DraftCheck, phrases: dict[str, str]) -> Iterator[str]:
    length = research.state.settings.length
    if length and check.length not in length_range(length):
        yield "- " + phrases["length"].format(check.length, length)
    if check.missing_headings:
        yield "- " + phrases["outline"].format(phrases["comma"].join(map(_shown, check.missing_headings)))
    for request in check.requests:
        yield "- " + phrases["request"].format(_shown(request))
