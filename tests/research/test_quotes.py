import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.research.quotes import QuoteMatch, find_quote, locate


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("The cache  is\r\n\tflushed every hour.", "The cache is flushed every hour"),
        ("It’s the “warm” cache — not the cold one.", 'It\'s the "warm" cache -- not the cold one.'),
        ("Between 10–20 workers may run at once.", "Between 10-20 workers may run"),
        ("The **cache** is `flushed` _every_ hour.", "The cache is flushed every hour."),
        ("The cache is flushed every hour.", "“The **cache** is flushed every hour…”"),
        ("See [the flush guide](https://a.example/b_(c)) for details.", "See the flush guide for details"),
        ("> The cache is flushed\n> every hour.", "The cache is flushed every hour."),
        ("# The cache is flushed\n# every hour.", "The cache is flushed every hour."),
        ("<p>The <b>cache</b> &amp; the&nbsp;index are flushed.</p>", "The cache & the index are flushed"),
        ("| plan | price |\n|---|---|\n| starter | $12 |", "plan price starter $12"),
        ("The ﬁrst imple-\nmentation was well-\nknown.", "The first implementation was well-known."),
        ("The in\u00adterface is stable\u200b enough.", "The interface is stable enough."),
        ("Le cafe\u0301 ouvre tous les jours.", "Le café ouvre tous les jours."),
        ("It opened in spring.[3] It closed in winter.", "It opened in spring. It closed in winter."),
        ("However, the cache is flushed hourly, as a rule.", "The cache is flushed hourly."),
        ("Uptime was 99.9 % over the year.", "Uptime was 99.9% over the year."),
        ("缓存每隔\n３０秒刷新一次，**默认**开启。", "缓存每隔 30 秒刷新一次,默认开启"),
        ("系统使用Redis作为「二级缓存」。", "系统使用 Redis 作为“二级缓存”"),
        ("limit = None\nreturn rows[:limit]", "return rows[:limit]"),
        ("| sandboxed | no |\n| Backups are taken nightly |", "Backups are taken nightly"),
        ("It does two things:\n\n- flush the cache\n- log", "It does two things: - flush the cache - log."),
        ("def f():\n    x = 1\n", "x = 1"),
        ("Is it safe? No.\n\nBackups are taken nightly.", "Backups are taken nightly."),
        ("It is not safe for daily use. Later: safe for daily use.", "safe for daily use"),
    ],
)
def test_white_space_typography_and_markup_may_differ(source, quote):
    assert isinstance(find_quote(source, quote), QuoteMatch)


@pytest.mark.parametrize(
    ("source", "quote"),
    [
        ("The cache is flushed every hour.", "The cache is cleared every hour."),
        ("The limit is 1,500 requests a day.", "The limit is 1.500 requests a day."),
        ("The dose is 1.5 mg a day for adults.", "The dose is 15 mg a day for adults."),
        ("The daily limit is 1500 requests.", "The daily limit is 150"),
        ("The daily limit is 1,500 requests.", "500 requests"),
        ("The yearly growth was 3.75 points.", "The yearly growth was 3."),
        ("Revenue last year rose to $5 million.", "Revenue last year rose to $5."),
        ("The yearly growth was 37% overall.", "The yearly growth was 37"),
        ("It fell to −5 degrees overnight.", "It fell to 5 degrees overnight."),
        ("It fell to -5 degrees overnight.", "5 degrees overnight"),
        ("Latency stays < 5 ms under full load.", "5 ms under full load"),
        ("Latency stays < 5 ms under full load.", "Latency stays > 5 ms under full load."),
        ("It holds about 10² entries in all.", "It holds about 102 entries in all."),
        ("It draws 5 mW when it is idle.", "It draws 5 MW when it is idle."),
        ("The area is 2**8 square units.", "The area is 2*8 square units."),
        ("total = (price\n    + shipping)", "total = (price\n    - shipping)"),
        ("It is not safe for daily use.", "It is safe for daily use."),
        ("It is not safe for daily use.", "safe for daily use"),
        ("> It is not\n> safe for daily use.", "safe for daily use"),
        ("It isn’t safe for daily use.", "safe for daily use"),
        ("The library can't stream large files.", "The library can"),
        ("It is unsafe for daily use.", "safe for daily use"),
        ("It is non-toxic to household pets.", "toxic to household pets"),
        ("She is not able to attend today.", "She is notable to attend today."),
        ("He will re-sign with the club.", "He will resign with the club."),
        ("It returns a List<String> of names.", "It returns a List<Integer> of names."),
        ("return items[1] if found else None", "return items[2] if found else None"),
        ("First we measure. Then we wait. Last we cut.", "First we measure ... Last we cut."),
        ("该版本不支持并行执行任务。", "该版本支持并行执行任务。"),
        ("该版本不支持并行执行任务。", "支持并行执行任务"),
        ("该版本没有启用自动备份功能。", "启用自动备份功能"),
        ("注册用户已经达到500万。", "注册用户已经达到500"),
        ("注册用户已经达到三百五十人。", "注册用户已经达到三百"),
    ],
)
def test_a_changed_word_figure_sign_or_negation_does_not_match(source, quote):
    assert find_quote(source, quote) in ("absent", "cut", "short")
    assert isinstance(find_quote(source, source), QuoteMatch)


@pytest.mark.parametrize("quote", ["", "...", "the", "is a", "42", "缓存", "**"])
def test_a_trivial_quote_shows_nothing(quote):
    assert find_quote("Here the answer is a plain 42... 这里有缓存。", quote) == "short"


def test_the_span_is_in_the_sources_own_text_and_gives_its_lines():
    text = "Title\n\nThe **ﬁrst** “run”\ntook 4 hours. More follows.\n"
    span = find_quote(text, 'The first "run" took 4 hours.')
    assert text[span.start : span.end] == "The **ﬁrst** “run”\ntook 4 hours"
    assert locate("a.md", text, span) == "lines 3-4"


def test_only_a_pdf_is_located_by_page():
    text = "One\n\fTwo\n\fThe third page has the answer.\n"
    span = find_quote(text, "The third page has the answer.")
    assert locate("paper.pdf", text, span) == locate("https://a.example/get?id=1", text, span) == "page 3"
    assert locate("module.py", text, span) == "line 3"


@pytest.mark.parametrize("filler", ["word ", "](", "<a x=", " ", "*", "- ", "a-", "1.", "|", "-", "[^", "不"])
def test_a_large_repetitive_source_is_searched_to_its_end(filler):
    text = filler * 30_000 + "\n\nThe last line has the answer."
    assert find_quote(text, "The last line has the answer.").end == len(text) - 1


@given(
    st.lists(st.sampled_from(["alpha", "Beta", "12.5", "-3", "数据", "it's", "x_y"]), min_size=9), st.data()
)
def test_any_run_of_whole_words_is_found_however_it_is_wrapped(words, data):
    gaps = data.draw(st.lists(st.sampled_from([" ", "\n", " \t"]), min_size=len(words), max_size=len(words)))
    source = "".join(word + gap for word, gap in zip(words, gaps, strict=True))
    assert isinstance(
        find_quote(f"the opening words {source}", "opening words " + " ".join(words[:-2])), QuoteMatch
    )
