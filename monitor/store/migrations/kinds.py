"""Column types that behave alike in both databases: 64-bit numbers, and text in the order of its bytes."""

import sqlalchemy as sa

whole = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
text = sa.String().with_variant(sa.String(collation="C"), "postgresql")
