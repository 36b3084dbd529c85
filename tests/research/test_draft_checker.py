"""What code finds in a draft, sentence by sentence."""

import sys
from itertools import count

import pytest

from flowboard.domain.draft_check import Flag
from flowboard.domain.job import DraftTerms
from flowboard.domain.result import Evidence, Result
from flowboard.research.checking.checker import check_draft
from flowboard.research.checking.clearing import cleared_flags
from flowboard.research.evidence import Checked, check_terms

C = "[c-00000001]"
FILLER = "Nothing of note is said in this paragraph.\n\n" * 12


def check(draft, quote, around="{}", question="How is it?"):
    """`around` is the source, with {} where the quote is."""
    source = FILLER + around.replace("{}", quote) + "\n\n" + FILLER
    claims = {C.strip("[]"): (Evidence(source="a.md", quote=quote, sha256="h"),)}
    return check_draft(draft, DraftTerms(question=question, claims=claims), {"h": source})


def flags(draft, quote, **options):
    return [(flag.kind, flag.text) for flag in check(draft, quote, **options).flags]


# What a source says; ways to say the same; ways to change it.
FIGURES = [
    (
        "2.4 TB",
        "2.4TB|2,400 GB|２．４ ＴＢ|2.40 terabytes|**2.4** TB|`2.4 TB`|2.4T",
        "24 TB|2.4 GB|2.4 TiB|4.2 TB|2.4 Tb|24T|`24 TB`|2.4%|二十四 TB|2.4 users",
    ),
    (
        "86,000 users",
        "86000|8.6 万名|八万六千名|8万6千|eighty-six thousand|86k|86 000|86，000|捌万陆仟",
        "68,000|8.6 亿|六万八千|sixty-eight thousand|86,000 km|86 million|860,000|about 90,000|86%",
    ),
    ("86,412 users", "about 86,000|8.6 万|over 86,000|八万六千多", "86,000|about 87,000|over 87,000|86,421"),
    (
        "3.2 亿元",
        "¥320 million|32,000 万元|三亿二千万元|三点二亿元|RMB 320m|3亿2000万元",
        "3.2 万元|3.2 亿美元|$320 million|2.3 亿元|3.2 万亿元",
    ),
    (
        "12%",
        "12 percent|百分之十二|１２％|twelve per cent|12 %",
        "12 percentage points|12 个百分点|21%|百分之二十一|12‰|1.2%|三成|12 倍",
    ),
    ("5 percentage points", "5 个百分点|五个百分点|500 basis points", "5%|百分之五"),
    (
        "18 months",
        "1.5 years|一年半|十八个月|eighteen months|an 18-month",
        "18 years|18 天|两年|eight months|半年|one year",
    ),
    ("30 days", "30 天|三十天|thirty days|30 个工作日", "30 周|十三天|3 days|30 hours"),
    (
        "40 litres a minute",
        "40 L/min|每分钟 40 升|40 liters",
        "40 litres an hour|每小时 40 升|40 mL|40 pumps",
    ),
    (
        "3 to 5 million users",
        "3-5 million|300 万至 500 万|3 million",
        "3-6 million|2 to 5 million|3-5 billion",
    ),
    ("10–20 ms", "10 ms to 20 ms|10~20 毫秒|between 10 and 20 ms", "10-30 ms|10-20 s|1-20 ms"),
    ("-20 °C", "−20℃|零下 20 摄氏度|minus 20 degrees", "20 °C|-20 °F|-2 °C"),
    ("10 miles", "16 km|10 英里", "10 km|18 km"),
    (
        "Python 3.10",
        "Python 3.10|版本 3.10|v3.10|Python3.10",
        "Python 3.1|Python 3.11|v3.12|Python3.9|Python 3.10.2",
    ),
    ("version 2.4.1", "v2.4.1|version 2.4", "2.4.2|2.1.4|version 2.5"),
    (
        "5 March 2024",
        "March 5, 2024|2024-03-05|2024/3/5|2024年3月5日|二〇二四年三月五日|"
        "3/5/2024|05.03.2024|Mar. 5|the 5th of March|March 2024|2024 年|3 月|2024-03",
        "March 6, 2024|2024-05-03|2023年3月5日|2024 年 5 月|5 May|2042|"
        "二〇二三年|15/3/2024|early in April|March 5-7",
    ),
    ("2024年3月5日至7日", "March 5-7, 2024|7 March", "March 5-8, 2024|3月6日"),
    ("1936-38", "1936 to 1938", "1936-39|1963"),
    ("14:30", "2:30 pm|下午 2 点 30 分|下午2点半", "2:30 am|14:03|下午 3 点"),
    ("三个副本", "3 个副本|three replicas|三个副本", "五个副本|两个副本|一个副本|4 个副本|five replicas"),
    ("three replicas", "3 replicas|三个副本", "two replicas|one replica|五个副本"),
    ("two-thirds of them", "三分之二|about 67%", "三分之一|half of them|76%"),
    ("1.5e6 rows", "1.5 million|1.5×10^6|1.5×10⁶", "1.5×10^7|1.5e5"),
    ("port (25), one of many", "port 25", "port (4) here|1 port"),
    ("section 4.9", "Section 4.9", "section 4.8"),
    ("3万千瓦", "30 MW|三万千瓦|30,000 kW|3千万瓦", "3万瓦|3亿千瓦|3万兆瓦"),
    ("1.3亿兆字节", "130 TB|130太字节|一点三亿兆字节", "1.3亿千兆字节|1.3亿千字节|1.3亿吉字节"),
    ("15 kg", "十五千克|一万五千克|15千克", "五十千克|十五克"),
    ("6.4 kW", "六点四千瓦|6.4千瓦|六千四百瓦", "六点四瓦|四点六千瓦"),
    (
        "2025年9月30日",
        "9月底|2025年9月下旬|late September|the end of September 2025|2025年下半年",
        "2025年9月初|9月中旬|early September|mid-September|2025年初|2025年上半年|early 2025",
    ),
    ("early March", "3月初|3月上旬|3 月", "late March|3月底"),
    ("5 mSv", "5 mSv", "5 µSv"),
]


@pytest.mark.parametrize(("said", "same", "changed"), FIGURES, ids=[row[0] for row in FIGURES])
def test_a_figure_may_change_its_form_but_not_its_value_or_unit(said, same, changed):
    quote = f"The manual gives it as {said}, at any rate."
    assert [each for each in same.split("|") if flags(f"We read {each} {C}.", quote)] == []
    assert [each for each in changed.split("|") if not flags(f"We read {each} {C}.", quote)] == []


DISK = "Each of the 3 disks holds 2.4 TB of data."


@pytest.mark.parametrize(
    "draft",
    [
        f"IPv6, SHA-256, x86_64, UTF-8, the P2 and 3D are named {C}.",
        "# 1. Disks\n\n## 1.1 Size\n\n## 2 Cost\n\n## 三、其他",
        "1. First\n2) Second\n\n**3. Third**\n\n(4) Fourth, with (1) this and (2) that",
        "There are two options, and one is better. See step 4 and Table 2.",
        "这一点十分重要，万一出错，千万不要统一处理二进制文件。",
        "第三方有两种方案，一般只需一次。",
        f"| # | Disk | Size (TB) |\n|---|---|---|\n| 1 | Main | 2.4 {C} |",
        f"# Disks of 2.4 TB\n\nEach holds 2.4 TB.\n\n{C}",
        f"It holds approx. 2.4 TB {C}. It's the users' disk, isn't it?",
    ],
)
def test_names_numbering_and_ordinary_words_are_not_flagged(draft):
    assert flags(draft, DISK) == []


@pytest.mark.parametrize(
    ("draft", "kind", "text"),
    [
        (f"It is used by 87% of them. It holds 2.4 TB {C}.", "uncited", "87%"),
        (f"它很大{C}。\r\n\r\n## 未解决的问题\r\n\r\n- 故障率为百分之三。", "uncited", "百分之三"),
        (f"# 1 TB disks\n\nIt holds 2.4 TB {C}.", "uncited", "1 TB"),
        (f"| Disk | Size |\n|---|---|\n| Main | 24 TB {C} |", "figure", "24 TB"),
        (f"| Disk | Size (GB) |\n|---|---|\n| Main | 2.4 {C} |", "figure", "2.4"),
        (f"| Disk | Size |\n|---|---|\n| Main {C} | big |\n| Spare | 2.4 TB |", "uncited", "2.4 TB"),
        (f"Set it {C}:\n\n```\nsize = 24 TB\n```", "uncited", "24 TB"),
        (f"It holds 2**4** TB {C}.", "figure", "2"),
        ("Recommendation: buy the larger one.", "conclusion", "Recommendation: buy the larger one"),
        ("## 建议\n\n选大的。", "conclusion", "选大的"),
    ],
)
def test_every_part_of_a_draft_is_checked_and_the_flag_knows_its_place(draft, kind, text):
    flag = check(draft, DISK).flags[0]
    assert (flag.kind, flag.text) == (kind, text) and draft[: flag.end].endswith(text)


def test_a_changed_figure_that_stands_elsewhere_in_the_source_is_flagged_apart():
    far = check(f"It holds 24 TB {C}.", DISK, around="{}\n\n" + FILLER + "A rack holds 24 TB.").flags
    assert [flag.kind for flag in far] == ["distant"] and "A rack holds 24 TB" in far[0].elsewhere
    beside = "{} A rack holds 24 TB, since 2019."
    assert flags(f"It holds 24 TB {C}.", DISK, around=beside) == [("distant", "24 TB")]
    assert flags(f"Since 2019 it holds 2.4 TB {C}.", DISK, around=beside) == []
    assert flags(f"It holds 24 TB {C}.", DISK, around="{} There are 24 racks.") == [("figure", "24 TB")]


def test_a_bare_number_in_a_sources_table_has_its_columns_unit():
    table = "| 方案 | 价格（万元） | 容量 (TB) |\n|---|---|---|\n| 乙方案基础版 | 61 | 8 |\n{}"
    row = "| 甲方案标准版 | 42 | 2.4 |"
    assert flags(f"甲为 42 万元，2.4 TB{C}。", row, around=table) == []
    for wrong in ("42 亿元", "42 TB", "2.4 万元", "61 万元"):
        assert [text for _, text in flags(f"甲为 {wrong}{C}。", row, around=table)] == [wrong]


def test_the_questions_own_figure_may_be_repeated_but_not_passed_off_as_the_sources():
    question = "Is 24 TB enough?"
    assert flags(f"# Is 24 TB enough?\n\nIts 2.4 TB is under your 24 TB {C}.", DISK, question=question) == []
    assert flags(f"It holds 24 TB {C}.", DISK, question=question) == [("figure", "24 TB")]


COSTS = "The 3 disks hold 2.4 TB each, at $40 a month for 3 years, and $32 before; use rose from 40% to 45%."


@pytest.mark.parametrize(
    ("calculation", "holds"),
    [
        ("2.4 TB × 3 = 7.2 TB", True),
        ("3 × 2.4 TB = 7,200 GB", True),
        ("3 块 × 2.4 TB/块 ＝ 7.2 TB", True),
        ("2.4 * 3 = 7.2 TB", True),
        ("$40 - $32 = $8", True),
        ("($40 − $32) ÷ $32 = 25%", True),
        ("(40 - 32) / 32 × 100 = 25%", True),
        ("$40 / 3 ≈ $13.33", True),
        ("$40 a month × 12 = $480", True),
        ("45% - 40% = 5 percentage points", True),
        ("$32 + $40 × 3 years = $152", True),
        ("$32 + $40 a month × 3 years = $1,472", True),
        ("$40 a month × 12 × 3 years = $1,440", True),
        ("$40 a month × 3 years = $120", False),
        ("$40 + 3 years = $43", False),
        ("2.4 TB × 3 = 7.4 TB", False),
        ("2.4 TB × 3 = 7.2 GB", False),
        ("2.4 × 3 = 7.2 GB", False),
        ("2.4 TB × 5 = 12 TB", False),
        ("2.4 TB × 12 = 28.8 TB", False),
        ("2.4 TB × five = 12 TB", False),
        ("2.4 TB + $40 = 42.4 TB", False),
        ("$40 / ($32 - $32) = 3", False),
        ("$40 - $32 = $40", False),
    ],
)
def test_a_calculation_is_worked_out_again_from_cited_figures(calculation, holds):
    found = check(f"In all, {calculation} {C}.", COSTS)
    assert found.calculations == 1
    assert ("calculation" not in [flag.kind for flag in found.flags]) == holds == (not found.flags)


def test_a_price_and_a_yearly_fee_add_up_over_the_years_that_a_quote_names():
    quote = "建设费58.2万元，年运维费12.6万元，合同期三年。"
    assert flags(f"共 58.2万元 + 12.6万元 × 3 = 96万元{C}。", quote) == []
    assert check(f"共 58.2万元 + 12.6万元 × 3 = 69万元{C}。", quote).flags[0].comes_to == "96万元"


@pytest.mark.parametrize("form", ["## {}\n\n见下" + C, "{}" + C])
def test_a_true_figure_given_as_the_limit_is_flagged_in_a_heading_too(form):
    quote = "甲方案整机功耗为6.4千瓦。整机功耗不得超过5千瓦。"
    assert flags(form.format("功耗上限为6.4千瓦"), quote) == [("misplaced", "6.4千瓦")]
    for true in ("功耗上限为5千瓦", "甲方案功耗6.4千瓦超出上限", "最高功耗为6.4千瓦"):
        assert flags(form.format(true), quote) == []


def test_one_error_gets_one_mark_which_is_named_without_markup():
    assert flags(f"每**6**分钟同步一次{C}。", "镜像每6小时同步一次。") == [("figure", "6分钟")]
    assert flags(f"每6分钟同步一次{C}。", "镜像每6小时同步一次。") == [("figure", "6分钟")]


@pytest.mark.parametrize(
    "piece",
    [
        "{} GB, ",
        "2.4 TB, ",
        "2.4 TB × 3 = 7.2 TB, ",
        "3 × {0} = {0}, ",
        "可能",
        "not holds 2.4 ",
        f"Is {{}} {C}. ",
    ],
)
def test_the_work_grows_no_faster_than_the_sentence(piece):
    def calls(repeats):
        draft, events = "".join(map(piece.format, range(repeats))) + C, count()
        sys.setprofile(lambda *_: next(events))
        try:
            check_draft(draft, terms, {"h": quote})
        finally:
            sys.setprofile(None)
        return next(events)

    quote = f"{DISK} It must not be moved."
    terms = DraftTerms(claims={C.strip("[]"): (Evidence(source="a.md", quote=quote, sha256="h"),)})
    calls(1)  # fills the caches
    assert calls(120) < 4.5 * calls(30)


@pytest.mark.parametrize(
    ("summary", "is_marked"),
    [
        ("Each holds 2,400 GB, of two options.", False),
        ("It says “each of the 3 disks”.", False),
        ("Each holds 4.2 TB.", True),
        ("每块 24 TB。", True),
        ("It is “the best”.", True),
    ],
)
def test_a_summary_is_marked_if_it_has_what_did_not_pass_in_the_draft(summary, is_marked):
    draft = f"“Each of the 3 disks” holds 2.4 TB {C}. One is “the best”, with 24 TB {C}."
    terms = DraftTerms(claims={C.strip("[]"): (Evidence(source="a.md", quote=DISK, sha256="h"),)})
    submitted = Checked(Result(summary=summary, output=draft), [])
    shown = check_terms(submitted, {"h": DISK}, terms, "writer").result.summary
    assert shown.endswith(summary) and shown.startswith("⚠") == is_marked


def test_a_derived_figure_may_be_repeated_only_if_its_calculation_holds():
    assert flags(f"It is 7.2 TB {C}. That is 2.4 TB × 3 = 7.2 TB {C}.", DISK) == []
    assert flags(f"It is 7.2 TB {C}.", DISK) == [("figure", "7.2 TB")]
    assert ("figure", "9 TB") in flags(f"It is 9 TB {C}. That is 2.4 TB × 3 = 9 TB {C}.", DISK)


@pytest.mark.parametrize(
    "marks", ['""', "“”", "‘’", "''", "「」", "『』", "«»", "„“", "＂＂", "〝〞", "””", '“"', "‹›"]
)
def test_words_in_any_quotation_marks_must_be_in_a_source(marks):
    quote = "The disks are not safe to share. 这些磁盘不可共享，请单独使用。"
    for true, invented in (
        ("the disks are not safe", "the disks are quite safe"),
        ("请单独使用", "请放心使用"),
    ):
        assert flags(f"手册说{marks[0]}{true}{marks[1]}{C}。", quote) == []
        said = f"{marks[0]}{invented}{marks[1]}"
        assert flags(f"手册说{said}{C}。", quote) == [("quotation", said)]


def test_block_quotes_ellipses_and_open_quotations_are_checked():
    quote = "The disks, which are new, are not safe to share. Use 2 of them."
    assert flags(f"> The disks, which are new,\n> are not safe to share. {C}\n> — The manual", quote) == []
    assert flags(f"It says “The disks … are not safe to share. Use 2 of them.” {C}", quote) == []
    for draft in (
        "> The disks are fine.",
        "It says “which are new, are … safe”.",
        "It says “the disks are fine",
    ):
        assert [kind for kind, _ in flags(draft, quote)] == ["quotation"]


@pytest.mark.parametrize(
    ("quote", "sentence", "is_reversed"),
    [
        ("The cache does not support shared writes.", "The cache supports shared writes", True),
        ("Backups can be restored online.", "Backups cannot be restored online", True),
        ("该版本不支持在线扩容。", "该版本支持在线扩容", True),
        ("升级前需要重启服务器。", "升级前无需重启服务器", True),
        ("The cache does not support shared writes.", "It doesn't support shared writes", False),
        ("The cache does not support shared writes.", "It fails to support shared writes", False),
        ("甲支持在线扩容，乙不支持在线扩容。", "甲支持在线扩容", False),
        ("该版本不仅支持在线扩容。", "该版本支持在线扩容", False),
    ],
)
def test_a_negation_that_is_reversed_in_the_quotes_own_words_is_flagged(quote, sentence, is_reversed):
    assert [kind for kind, _ in flags(f"{sentence} {C}.", quote)] == ["negation"] * is_reversed


def test_only_a_reason_of_its_own_clears_a_flag():
    one, two = (Flag(id=f"f{n}", kind="figure", text=f"{n} TB", sentence="It is so.", end=0) for n in (1, 2))
    reason = "表头的单位是太字节，两行相加所得。"
    assert cleared_flags([one, two], {"f1": reason, "f9": reason, "all": reason}) == {"f1": reason}
    assert cleared_flags([one, two], {"f1": f"1 TB：{reason}", "f2": f"2 TB：{reason}"}) == {}
    for lazy in (
        "",
        "OK",
        "经核对，该数字与原文一致，没有问题。",
        "I checked 1 TB against the source and it is correct.",
    ):
        assert cleared_flags([one], {"f1": lazy}) == {}
