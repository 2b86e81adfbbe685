"""The one search, as SQL."""

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, true

from monitor.core.names import search_words


def fitting(words: SQLColumnExpression[str], query: str) -> ColumnElement[bool]:
    """The rows that hold every word of the query. `words` is a column that `searchable` filled."""
    return and_(true(), *(words.contains(word, autoescape=True) for word in search_words(query)))
