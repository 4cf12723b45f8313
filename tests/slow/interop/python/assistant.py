"""With the official MCP client, goes from the first finding to its source lines.

The arguments are the server's /mcp, or the binary and a SOURCE.
"""

import asyncio
import re
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main(first, source=None):
    if source:
        transport = stdio_client(StdioServerParameters(command=first, args=["mcp", source]))
    else:
        transport = streamable_http_client(first)
    async with transport as streams, ClientSession(*streams[:2]) as session:
        await session.initialize()
        assert "findings" in [tool.name for tool in (await session.list_tools()).tools]
        findings = (await session.call_tool("findings")).content[0].text
        function = re.search(r"stack .* > (\S+)", findings)[1]
        kind, where = re.search(r"-t (\S+) --where '(.*?)'", findings).groups()
        arguments = {"function": function, "type": kind, "where": where}
        print((await session.call_tool("annotate", arguments)).content[0].text)


asyncio.run(main(*sys.argv[1:]))
