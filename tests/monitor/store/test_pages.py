from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import column, create_engine, select, table
from sqlalchemy.orm import Session

from monitor.store.pages import Paging


@given(rows=st.integers(0, 7), limit=st.integers(1, 4), offset=st.integers(0, 9))
def test_page_from_the_database_is_that_of_the_whole_list(rows, limit, offset):
    paging, numbers = Paging(limit=limit, offset=offset), table("numbers", column("value"))
    with Session(engine := create_engine("sqlite://")) as session:
        session.connection().exec_driver_sql("CREATE TABLE numbers (value)")
        for value in range(rows):
            session.execute(numbers.insert().values(value=value))
        assert paging.read(session, select(numbers).order_by("value"), int) == paging.cut(range(rows))
    engine.dispose()
