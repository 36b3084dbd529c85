import pytest
from hypothesis import given
from hypothesis import strategies as st

from flowboard.research.sources.urls import normalise


@pytest.mark.parametrize(
    ("written", "identity"),
    [
        ("HTTPS://Example.ORG:443/Docs/Page/#part", "https://example.org/Docs/Page"),
        ("<http://example.org/a/./b/../c>", "http://example.org/a/c"),
        ("https://example.org/?utm_source=x&b=2&a=1&gclid=9", "https://example.org?a=1&b=2"),
        ("https://name:word@example.org./%7euser/%2f", "https://example.org/~user/%2F"),
        ("https://例子.example/设计", "https://xn--fsqu00a.example/%E8%AE%BE%E8%AE%A1"),
        ("http://[2001:DB8::1]:8080/", "http://[2001:db8::1]:8080"),
        ("./docs//设计.md:12-14", "docs/设计.md"),
        ("file:///srv/My%20Notes.md#L3", "/srv/My Notes.md"),
        ("cafe\u0301.md", "caf\u00e9.md"),
    ],
)
def test_spellings_of_one_source_share_an_identity(written, identity):
    assert normalise(written) == identity == normalise(identity)


@pytest.mark.parametrize("other", ["/Page?id=1", "/page?id=2", "/page?ID=1", ":8443/page?id=1", "/page"])
def test_different_pages_stay_apart(other):
    assert normalise(f"https://example.org{other}") != normalise("https://example.org/page?id=1")


@given(st.text("aZ设%2eF/.?&=#:[]@ ", max_size=20))
def test_any_url_has_a_stable_identity(rest):
    once = normalise(f"https://example.org/{rest}")
    assert normalise(once) == once
