"""The main job, a form and a change notice, with the official Python SDK 2.x.

python_modern.py BINARY CONFIG_FOLDER URL
"""

import asyncio
import sys
import uuid
from pathlib import Path

from mcp import Client, StdioServerParameters, types

BINARY, CONFIG, URL = sys.argv[1:]


async def answer(_context, params):
    assert params.message == "Where to?"
    return types.ElicitResult(action="accept", content={"target": "live"})


async def job(target, mode):
    notices = asyncio.Queue()

    async def hear(message):
        if isinstance(message, types.ResourceUpdatedNotification):
            notices.put_nowait(str(message.params.uri))

    async with Client(target, mode=mode, elicitation_callback=answer, message_handler=hear) as client:
        bound = await client.call_tool("set_project", {"path": "/srv/shop"})
        session = {"session_id": bound.structured_content["session_id"]}
        content = await client.call_tool("get_content", {"expression": "guidelines", **session})
        assert len(content.structured_content["value"]) > 500
        deployed = await client.call_tool("read_resource", {"uri": "guide://_deploy", **session})
        assert deployed.structured_content["value"].strip() == "to live"

        uri = f"guide://context/news?session_id={session['session_id']}"
        news = Path(CONFIG, "docs/context/news.md")
        if mode == "legacy":
            await client.session.subscribe_resource(uri)
            news.write_text(uuid.uuid4().hex)
            assert await notices.get() == uri
        else:
            async with client.listen(resource_subscriptions=[uri]) as events:
                news.write_text(uuid.uuid4().hex)
                assert (await anext(aiter(events))).uri == uri


for target in (StdioServerParameters(command=BINARY, args=["-c", CONFIG, "--log-level", "error"]), URL):
    for mode in ("auto", "legacy"):
        asyncio.run(asyncio.wait_for(job(target, mode), 30))
print("Python SDK 2: both eras, both transports")
