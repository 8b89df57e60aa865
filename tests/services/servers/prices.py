"""prices.py PORT: with asyncio, GET /price/N answers with what the server on port N says."""

import asyncio
import sys


async def fetch_price(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    price = await reader.read()
    writer.close()
    return price


async def answer(reader, writer):
    try:
        request = await reader.readuntil(b"\r\n\r\n")
        body = await fetch_price(int(request.split()[1].split(b"/")[2]))
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))
    except asyncio.IncompleteReadError:
        pass
    writer.close()


async def main():
    server = await asyncio.start_server(answer, "127.0.0.1", int(sys.argv[1]))
    await server.serve_forever()


asyncio.run(main())
