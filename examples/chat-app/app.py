"""A streaming chat app with accounts and tools. Run it with `python app.py`."""

import asyncio
import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from hmac import compare_digest
from typing import NamedTuple
from uuid import uuid4

from accounts import Accounts
from aiohttp import web
from gateway import Call, dispatch

ADMIN_TOKEN = os.environ.get("ADMIN_TOKEN", "example-admin")
SECONDS_A_WORD = float(os.environ.get("SECONDS_A_WORD", "0.02"))
USD_A_CREDIT = 0.0001

accounts = Accounts(os.environ.get("DATABASE_URL", "sqlite:///chat.db"))
database_thread = ThreadPoolExecutor(1)
routes = web.RouteTableDef()


class Reply(NamedTuple):
    id: str
    text: str
    calls: list[Call]
    cost_usd: float


async def stored(method, *arguments):
    return await asyncio.get_running_loop().run_in_executor(database_thread, method, *arguments)


def bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def require_admin(request):
    if not compare_digest(bearer(request).encode(), ADMIN_TOKEN.encode()):
        raise web.HTTPUnauthorized(text="This needs the admin's token.")


async def signed_in(request):
    if account := await stored(accounts.with_token, bearer(request)):
        return account
    raise web.HTTPUnauthorized(text="No account has this token.")


async def answer(message, account):
    """An answer costs a credit, and one more for each tool."""
    calls, answer_id = dispatch(message, account), uuid4().hex
    credits = 1 + len(calls)
    if not await stored(accounts.charge, account.name, credits, answer_id, [call.tool for call in calls]):
        raise web.HTTPPaymentRequired(text="The balance is too low.")
    text = " ".join(call.result for call in calls) or "I cannot help with that."
    return Reply(answer_id, text, calls, credits * USD_A_CREDIT)


def events(reply):
    for call in reply.calls:
        yield "thinking", {"tool": call.tool}
    for word in reply.text.split():
        yield "answer_delta", {"text": f"{word} "}
    yield "answer", {"text": reply.text}
    yield "complete", {"id": reply.id, "total_cost_usd": reply.cost_usd}


@routes.post("/chat")
async def chat(request):
    account = await signed_in(request)
    reply = await answer((await request.json())["message"], account)
    stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    with suppress(ConnectionResetError):
        await stream.prepare(request)
        for name, data in events(reply):
            await stream.write(f"event: {name}\ndata: {json.dumps(data)}\n\n".encode())
            await asyncio.sleep(SECONDS_A_WORD if name == "answer_delta" else 0)
    return stream


@routes.post("/gateway")
async def gateway(request):
    account = await signed_in(request)
    calls = (await answer((await request.json())["message"], account)).calls
    return web.json_response(
        {"tools": [call.tool for call in calls], "services": [call.service for call in calls]}
    )


@routes.post("/batch")
async def batch(request):
    account = await signed_in(request)
    replies = [await answer(message, account) for message in (await request.json())["messages"]]
    return web.json_response({"answers": [reply.text for reply in replies]})


@routes.get("/log/{answer_id}")
async def log(request):
    account = await signed_in(request)
    return web.json_response(
        await stored(accounts.logged_tools, account.name, request.match_info["answer_id"])
    )


@routes.get("/health")
async def health(request):
    return web.json_response({"accounts": len(await stored(accounts.names))})


@routes.post("/accounts")
async def open_account(request):
    require_admin(request)
    wanted = await request.json()
    return web.json_response({"token": await stored(accounts.open, wanted["name"], wanted["credits"])})


@routes.delete("/accounts/{name}")
async def close_account(request):
    require_admin(request)
    await stored(accounts.close, request.match_info["name"])
    return web.Response(status=204)


if __name__ == "__main__":
    if "demo" not in accounts.names():
        accounts.open("demo", 1_000_000, os.environ.get("DEMO_TOKEN", "example-demo"))
    app = web.Application()
    app.add_routes(routes)
    web.run_app(app, host="127.0.0.1", port=int(os.environ.get("PORT", "8400")), backlog=1024)
