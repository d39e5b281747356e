"""A data set's history, fed file by file with no services."""

from datetime import date

from forecasting.data.sales import read_sales
from forecasting.settings import Ingest
from forecasting.store.intake import keep, take_in
from forecasting.store.versions import Versions
from tests.support import rows_of


class Shop:
    def __init__(self, folder):
        self.folder, self.history = folder, Versions(folder / "home" / "history" / "shop")

    def read(self, table=None, file="export.csv", today=None, **settings):
        source = None if table is None else self.folder / file
        if source:
            source.parent.mkdir(exist_ok=True)
            table.to_csv(source, index=False)
        settings = Ingest(**{"source": source, "home": self.folder / "home", "name": "shop", **settings})
        intake = take_in(settings, today or date.today())
        return intake, read_sales(intake.history, settings, today or date.today())

    def ingest(self, *arguments, **settings):
        return keep(*self.read(*arguments, **settings), again=lambda: self.read(*arguments, **settings))

    def stored(self, **settings):
        return rows_of(self.read(**settings)[1])
