"""What read, grep and git show can be quoted, at its true place, and nothing else can."""

import pytest

from flowboard.domain.result import Evidence, Finding, Result
from flowboard.research.evidence import check_against_store
from flowboard.research.sources.shown import Lines, excerpt_text, is_excerpt_id
from tests.support.workbench import commit_files, context_of, git, library, site_of, use, write_files

OLD = "def pay(user):\n    require_login(user)\n    charge(user, 10)\n    return receipt(user)\n"
NEW = "def pay(user):\n    charge(user, 10)\n    send_mail(user)\n    return receipt(user)\n"


@pytest.fixture
def context(project):
    return context_of(site_of(project))


async def checked(context, source, quote):
    finding = Finding(claim="c", evidence=(Evidence(source=source, quote=quote),))
    outcome = await check_against_store(Result(summary="s", findings=(finding,)), context.host, None, "work")
    return next(iter(outcome.result.findings[0].evidence), None)


async def place(context, source, quote):
    evidence = await checked(context, source, quote)
    return evidence and evidence.locator


async def test_a_quote_may_keep_true_line_numbers(project, context):
    write_files(project, {"a.py": OLD, "b.txt": "This tool is not\nsafe for small children\n"})
    shown = (await use(context, "read", path="a.py", offset=2, limit=2)).text.partition("\n\n")[0]
    evidence = await checked(context, "a.py", shown)
    assert evidence.locator == "lines 2-3"
    assert evidence.quote == "require_login(user)\n    charge(user, 10)"
    assert await place(context, "a.py", "a.py:2:     require_login(user)") == "line 2"
    assert await place(context, "a.py", "3\t    require_login(user)") is None
    assert await place(context, "a.py", "2\t    require_login(user)\n4\t    return receipt(user)") is None
    await use(context, "read", path="b.txt")
    assert await place(context, "b.txt", "2\tsafe for small children") is None


async def test_a_document_to_quote_has_no_line_numbers(project):
    write_files(project, {"docs/a.md": "One\ntwo\n", "docs/a.py": "x = 1\n"})
    site = site_of(project, sources=(str(project / "docs"),))
    assert (await use(context_of(site), "read", path="docs/a.md")).text == "One\ntwo"
    assert (await use(context_of(site), "read", path="docs/a.py")).text == "1\tx = 1"
    assert (await use(context_of(site, tools=("edit",)), "read", path="docs/a.md")).text == "1\tOne\n2\ttwo"


async def test_grep_makes_only_its_lines_quotable(project, context):
    write_files(project, {"a-1-b.py": OLD})
    output = await use(context, "grep", pattern="login|receipt")
    assert output.facts == ()
    evidence = await checked(context, "a-1-b.py", "return receipt(user)")
    assert (evidence.locator, is_excerpt_id(evidence.sha256)) == ("line 4", True)
    assert await place(context, "a-1-b.py", "charge(user, 10)") is None
    assert await place(context, "a-1-b.py", "require_login(user)\n    return receipt(user)") is None
    await use(context, "grep", pattern="login", context=1)
    assert await place(context, "a-1-b.py", "require_login(user)\n    charge(user, 10)") == "lines 2-3"


async def test_a_wide_grep_saves_what_was_shown_in_one_write(project, context, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-real-key-123")
    write_files(project, {f"{n:03}.txt": f"needle in file {n}\nneedle {'x ' * 200}\n" for n in range(200)})
    write_files(project, {"000.txt": "needle sk-real-key-123\n"})
    output = await use(context, "grep", pattern="needle", limit=1000)
    for number in (1, 100, 199):
        quote = f"needle in file {number}"
        assert bool(await place(context, f"{number:03}.txt", quote)) == (f"{quote}\n" in output.text)
    assert "file 199" not in output.text
    (index,) = context.resources.folder.sources.iterdir()
    assert index.read_text().count("\n") == 1
    assert "sk-real" not in index.read_text()


@pytest.mark.parametrize("name", ["pay.py", '支付 "x".py'])
async def test_each_side_of_a_diff_has_its_own_place(project, context, name):
    commit_files(project, {name: OLD, ".env": "A=1\n\nTOKEN=old secret value\n"})
    git(project, "config", "diff.suppressBlankEmpty", "true")
    await use(context, "read", path=name)
    write_files(project, {name: NEW, ".env": "A=1\n\nTOKEN=new secret value\n"})
    assert "secret" not in (await use(context, "git", command="diff")).text
    assert await place(context, name, "require_login(user)") == "line 2 before the uncommitted change"
    assert await place(context, name, "charge(user, 10)\n    send_mail(user)") == "lines 2-3"
    assert await place(context, name, "require_login(user)\ncharge(user, 10)\nsend_mail(user)") is None
    assert library(context.resources).versions(".env") == []


async def test_history_is_quoted_with_its_commit(project, context):
    commit_files(project, {"pay.py": OLD}, "Add the payment handler")
    commit_files(project, {"pay.py": NEW}, "Send mail\n\nThe login check is done by the caller.")
    second, first = (line[:7] for line in git(project, "rev-list", "HEAD").split())
    await use(context, "git", command="blame", path="pay.py", offset=3, limit=1)
    assert await place(context, "pay.py", "send_mail(user)") == "line 3"
    assert await place(context, "pay.py", "return receipt(user)") is None
    await use(context, "git", command="log")
    assert await place(context, first, "Add the payment handler") == "line 1 of the commit message"
    await use(context, "git", command="show")
    assert await place(context, second, "The login check is done") == "line 3 of the commit message"
    assert await place(context, "pay.py", "require_login(user)") == f"line 2 before {second}"
    await use(context, "read", path="pay.py")
    await use(context, "git", command="show", revision="HEAD~:pay.py")
    assert await place(context, "pay.py", "require_login(user)") == f"line 2 at {first}"
    assert await place(context, "pay.py", "charge(user, 10)") == "line 2"
    write_files(project, {"pay.py": "pass\n"})
    await use(context, "git", command="diff", revision="HEAD~..HEAD")
    assert await place(context, "pay.py", "send_mail(user)") == f"line 3 at {second}"


async def test_a_merge_is_quoted_by_parent(project, context):
    commit_files(project, {"a.py": "top\nvalue = base\n"})
    git(project, "checkout", "-qb", "other")
    commit_files(project, {"a.py": "top\nvalue = theirs\n"})
    git(project, "checkout", "-q", "main")
    commit_files(project, {"a.py": "top\nvalue = ours\n"})
    git(project, "merge", "--no-commit", "-s", "ours", "other")
    commit_files(project, {"a.py": "top\nvalue = merged\n"})
    await use(context, "git", command="show")
    assert await place(context, "a.py", "value = merged") == "line 2"
    merge = git(project, "rev-parse", "HEAD")[:7]
    assert await place(context, "a.py", "value = theirs") == f"line 2 before {merge}, in parent 2"


async def test_a_page_cannot_pose_as_an_excerpt(context):
    await context.host.save_source("page", excerpt_text([Lines(90, "a sentence on a page", "at x")]), [])
    assert await place(context, "page", "a sentence on a page") == "line 2"
