"""Accounts, their balances and the log of their tool calls, in SQLite or PostgreSQL."""

import hashlib
import secrets

from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine, select

schema = MetaData()
accounts = Table(
    "chat_accounts",
    schema,
    Column("name", String, primary_key=True),
    Column("token_digest", String, nullable=False, unique=True),
    Column("credits", Integer, nullable=False),
)
tool_log = Table(
    "chat_tool_log",
    schema,
    Column("number", Integer, primary_key=True),
    Column("account", String, nullable=False, index=True),
    Column("answer_id", String, nullable=False, index=True),
    Column("tool", String, nullable=False),
)


def digest(token):
    return hashlib.sha256(token.encode()).hexdigest()


class Accounts:
    def __init__(self, url):
        self.engine = create_engine(url.replace("postgresql://", "postgresql+psycopg://"))
        if self.engine.name == "sqlite":
            with self.engine.connect() as db:
                db.exec_driver_sql("PRAGMA journal_mode=WAL")
        schema.create_all(self.engine)

    def names(self):
        with self.engine.connect() as db:
            return list(db.scalars(select(accounts.c.name).order_by(accounts.c.name)))

    def open(self, name, credits, token=None):
        token = token or secrets.token_urlsafe()
        with self.engine.begin() as db:
            db.execute(accounts.insert().values(name=name, token_digest=digest(token), credits=credits))
        return token

    def close(self, name):
        with self.engine.begin() as db:
            db.execute(tool_log.delete().where(tool_log.c.account == name))
            db.execute(accounts.delete().where(accounts.c.name == name))

    def with_token(self, token):
        with self.engine.connect() as db:
            return db.execute(accounts.select().where(accounts.c.token_digest == digest(token))).first()

    def charge(self, name, credits, answer_id, tools):
        """Draws on the balance and logs the calls, or does neither. False if the balance is too low."""
        can_pay = (accounts.c.name == name) & (accounts.c.credits >= credits)
        with self.engine.begin() as db:
            drawn = db.execute(accounts.update().where(can_pay).values(credits=accounts.c.credits - credits))
            for tool in tools if drawn.rowcount else ():
                db.execute(tool_log.insert().values(account=name, answer_id=answer_id, tool=tool))
            return bool(drawn.rowcount)

    def logged_tools(self, name, answer_id):
        own = (tool_log.c.account == name) & (tool_log.c.answer_id == answer_id)
        with self.engine.connect() as db:
            return list(db.scalars(select(tool_log.c.tool).where(own).order_by(tool_log.c.number)))
