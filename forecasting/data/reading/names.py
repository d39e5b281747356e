"""What people usually call their columns."""

import re
import unicodedata
from functools import lru_cache

_CODE = "(id|code|no|nr|nbr|num|number|nummer|ref|reference|key)*"
_NAME = "(name|title|description|desc|label)"
_ITEM = (
    "(sku|item|product|prod|article|art|artikel|articulo|produit|produkt|producto|produto|material|part|plu|sanpham)"
)
_PLACE = "(store|shop|branch|outlet|site|location|warehouse|depot|filiale|magasin|tienda|cuahang)"
_NOT_GOODS = "customer|client|user|buyer|cashier|staff|employee|seller|rep|vendor|supplier|first|last|day|month|holiday"

GROUPS = f"(product|item)?(dept|department|category|family){_CODE}"

# Each list runs from the surest names to the least sure. Only the first kind that a table has is looked at.
ITEMS = (
    "uniqueid",
    f"{_ITEM}{_CODE}|stockcode|productsku|itemsku|mahang|masp",
    r"barcode|ean\d*|upc|gtin|asin|isbn",
    f"{_ITEM}{_NAME}|(artikel)?bezeichnung|tenhang|series{_CODE}|.+sku",
    f"id|code|{_NAME}|(?!.*({_NOT_GOODS}|event|file|country|city|region|{_PLACE})).+name|(?!.*per).+(item|product)"
    f"|{GROUPS}",
)
PLACES = (f"{_PLACE}{_CODE}", f"{_PLACE}{_NAME}")
VARIANTS = f"(size|colou?r|variant|region|market)({_CODE}|{_NAME})"
DATES = "ds|date|day|datum|fecha|ngay|salesdate|saledate|businessdate|tradingdate"
TIMES = "(sale|order|transaction|receipt|local)?time(ofday)?|hour|uhrzeit|zeit|heure|hora|ora|tijd|gio"
RECEIPTS = (
    "(order|invoice|ticket|receipt|transaction|txn|bill|check|document|sale|beleg|bon|rechnungs?|facture|factura|hoadon)"
    f"{_CODE}"
)
TILLS = f"(till|register|terminal|pos|device|kasse|caisse|caja)({_CODE}|{_NAME})"
UPKEEP_STAMPS = ".*(updated|modified|changed|exported|extracted|synced|loaded).*"
DUE = "due(date|on)?|eta|(expected)?(delivery|arrival)(date)?|expected(date|on)?"
ON_HAND = "(qty|quantity|units|stock)?onhand(qty|quantity|units)?|soh|(current)?stock(qty|level|count)?"

UNITS = {"qty", "quantity", "units", "pcs", "pieces", "sold", "demand", "unitssold", "qtysold", "quantitysold"}
UNITS |= {"salesqty", "menge", "anzahl", "quantite", "qte", "cantidad", "quantidade", "soluong", "aantal"}
SALES = {"sales", "absatz", "ventes", "ventas"}
# Any other word may make it something else: stock, returns, money, or a product such as "Nuggets 6 pcs".
BESIDE_SALES = {"daily", "weekly", "monthly", "actual", "unit", "volume", "count", "in", "kg", "number", "no", "num"}
BESIDE_UNITS = {*BESIDE_SALES, "total", "net", "sum", "of", "item", "items", "product", "line", "lineitem", "sale"}
BESIDE_UNITS |= {"order", "ordered", "shipped", "invoiced", "delivered", "billed", "verkaufte", "vendue", "vendida"}
VAGUE_QUANTITIES = "count|volume|n"
MONEY = {"revenue", "turnover", "takings", "money", "price", "unitprice", "cost", "profit", "margin", "tax", "vat"}
MONEY |= {"usd", "eur", "gbp", "vnd", "dollars", "currency", "paid", "umsatz", "preis", "betrag", "prix", "precio"}
MAYBE_MONEY = {"amount", "amt", "value", "gross", "net", "total", "subtotal"}
WEEKS = {"week", "wk", "yearweek", "yearwk", "kw", "woche", "semaine", "semana"}
MONTHS = {"month", "yearmonth", "monat", "mois", "mes"}
LINE_KIND = "(line|transaction|order|event|sale)?(type|status|state|kind)"
WEEK_ENDING = "(week|wk|period)(end|ended|ending)(date)?|we(date)?"
UNIT_PRICE = "(unit|item|list|sale|selling)?(price|preis|prix|precio|cost)(each|perunit)?(currency|eur|usd|gbp)?"
ROW_COUNTER = r"id|index|unnamed\d*"
# Figures that are never a quantity or a product.
BOOKKEEPING = (
    rf"(order|invoice|ticket|receipt|transaction|txn|bill|line|row|record|customer|client|user|cashier|till){_CODE}"
    rf"|{ROW_COUNTER}|level\d|time|year|quarter|month|week|weekday|day|dayofweek|dow|hour|discount|card"
)
CONTEXT = r"(is|public|school)?holiday|(is|on)?promo(tion)?|.*(temp|temperature|humid|humidity)|rain|customers"
PRICE_FIELDS = {
    "open": ("open(ing)?(price|fixed)?|mo|mocua|eroffnung",),
    "high": ("high(price|fixed)?|cao|caonhat|hoch",),
    "low": ("low(price|fixed)?|thap|thapnhat|tief",),
    "close": ("close(last|price|fixed)?|closingprice|lancuoi|dongcua|schluss(kurs)?", "last(price)?|price|zuletzt|y"),
    "adjusted": ("adj(usted)?close",),
    "volume": ("volume|vol|kl|khoiluong",),
    "dividends": ("dividends?",),
    "splits": ("(stock)?splits?",),
}
USUAL = "|".join((*ITEMS[:4], *PLACES, DATES, DUE, ON_HAND, "y", *UNITS, *SALES, "open|high|low|close"))


@lru_cache(maxsize=4096)
def words(title: str) -> tuple[str, ...]:
    """In lower case, without accents. A currency sign is the word "currency"."""
    title = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", re.sub("[$€£¥₫₹]", " currency ", title))
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", title) if not unicodedata.combining(letter))
    return tuple(re.findall(r"[^\W_]+", plain.lower().replace("đ", "d")))


def is_called(title: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, "".join(words(title))))


def has_word(title: str, among: set[str]) -> bool:
    return not among.isdisjoint((*words(title), "".join(words(title))))


def names_quantity(title: str) -> bool:
    parts = set(words(title))
    if "".join(words(title)) in UNITS | SALES:
        return True
    beside = BESIDE_UNITS if parts & UNITS else BESIDE_SALES
    return bool(parts & (UNITS | SALES)) and parts <= UNITS | SALES | beside


def is_usual_name(title: str) -> bool:
    return is_called(title, USUAL)


def surest(titles: dict[str, str], kinds: tuple[str, ...]) -> list[str]:
    """The columns whose titles are of the first kind that any is."""
    found = ([column for column, title in titles.items() if is_called(title, kind)] for kind in kinds)
    return next(filter(None, found), [])
