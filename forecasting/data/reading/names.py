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

# Each list runs from the surest names to the least sure. Only the first kind that a table has is looked at.
ITEMS = (
    "uniqueid",
    f"{_ITEM}{_CODE}|stockcode|productsku|itemsku|mahang|masp",
    r"barcode|ean\d*|upc|gtin|asin|isbn",
    f"{_ITEM}{_NAME}|tenhang|series{_CODE}",
    f"id|code|{_NAME}|(?!.*({_NOT_GOODS}|event|file|country|city|region|{_PLACE})).+name"
    f"|(product|item)?(dept|department|category|family){_CODE}",
)
PLACES = (f"{_PLACE}{_CODE}", f"{_PLACE}{_NAME}")
VARIANTS = f"(size|colou?r|variant|region|market)({_CODE}|{_NAME})"
DATES = "ds|date|day|datum|fecha|ngay|salesdate|saledate|businessdate|tradingdate"
DUE = "due(date|on)?|eta|(expected)?(delivery|arrival)(date)?|expected(date|on)?"
ON_HAND = "(qty|quantity|units|stock)?onhand(qty|quantity|units)?|soh|(current)?stock(qty|level|count)?"

UNITS = {"qty", "quantity", "units", "pcs", "pieces", "sold", "demand", "menge", "anzahl", "quantite", "qte"}
UNITS |= {
    "cantidad",
    "quantidade",
    "soluong",
    "aantal",
    "unitssold",
    "qtysold",
    "quantitysold",
    "salesqty",
    "unitsales",
}
SALES = {"sales", "absatz", "ventes", "ventas"}
VAGUE_QUANTITIES = "count|volume|n"
MONEY = {"revenue", "turnover", "takings", "money", "price", "unitprice", "cost", "profit", "margin", "tax", "vat"}
MONEY |= {"usd", "eur", "gbp", "vnd", "dollars", "currency", "paid", "umsatz", "preis", "betrag", "prix", "precio"}
MAYBE_MONEY = {"amount", "amt", "value", "gross", "subtotal"}
# With one of these, "units" or "sales" is something other than what was sold.
NOT_SOLD = {"returned", "returns", "refunded", "stock", "hand", "received", "forecast", "budget", "target", "plan"}
NOT_SOLD |= {"per", "pack", "last", "prev", "previous", "ly", "ytd", "cumulative", "id", "no", "rep", "lost", "wasted"}
UNIT_PRICE = "(unit|item|list|sale|selling)?(price|preis|prix|precio|cost)(each|perunit)?(currency|eur|usd|gbp)?"
ROW_COUNTER = r"id|index|unnamed\d*"
# Figures that are never a quantity or a product.
BOOKKEEPING = (
    rf"(order|invoice|ticket|receipt|transaction|txn|bill|line|row|record|customer|client|user|cashier|till){_CODE}"
    rf"|{ROW_COUNTER}|no|nr|level\d|time|year|quarter|month|week|weekday|day|dayofweek|dow|hour|discount|card"
)
CONTEXT = r"(is|public|school)?holiday|(is|on)?promo(tion)?|.*(temp|temperature|humid|humidity)|rain|customers"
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


def is_usual_name(title: str) -> bool:
    return is_called(title, USUAL)


def surest(titles: dict[str, str], kinds: tuple[str, ...]) -> list[str]:
    """The columns whose titles are of the first kind that any is."""
    found = ([column for column, title in titles.items() if is_called(title, kind)] for kind in kinds)
    return next(filter(None, found), [])
