"""The daily cap and its ledger, for tests."""

from flowboard.domain.spending import Amount, Row, Tally
from flowboard.store.ledger import DayFile, Ledger, today
from tests.support.configs import home_folder, write


def set_daily_cap(**cap):
    return write(home_folder() / "settings.json", {"flowboard": {"dailyCap": cap}})


def day_file():
    return Ledger().folder / f"{today()}.json"


def row(project="/p", model="a/b", held=None, **used):
    return Row(
        project=project, model=model, tally=Tally(used=Amount(**used), possibly_billed=held or Amount())
    )


def record(*rows, day=None):
    Ledger().write(day or today(), DayFile(format=1, settled=rows, reserved={}), sync=False)
