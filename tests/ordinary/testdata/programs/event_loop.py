import asyncio
import socket
import threading


async def shout(reader, writer):
    writer.write((await reader.readline()).upper())
    writer.close()


async def ask(address, text):
    reader, writer = await asyncio.open_connection(*address)
    writer.write(text)
    answer = await reader.read()
    writer.close()
    await writer.wait_closed()
    return answer


async def datagram():
    loop = asyncio.get_running_loop()
    with socket.socket(type=socket.SOCK_DGRAM) as sock:
        sock.setblocking(False)
        sock.bind(("127.0.0.1", 0))
        await loop.sock_sendto(sock, b"datagram", sock.getsockname())
        return await loop.sock_recv(sock, 100)


async def left_running():
    try:
        await asyncio.Event().wait()
    finally:
        print("cancelled at the end")


async def main():
    background = asyncio.create_task(left_running())
    async with await asyncio.start_server(shout, "127.0.0.1", 0) as server:
        address = server.sockets[0].getsockname()
        print(await asyncio.gather(*(ask(address, b"line %d\n" % n) for n in range(5))))
    print(await datagram())

    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_shell("cat; exit 2", stdin=pipe, stdout=pipe)
    print(await process.communicate(b"through cat"), process.returncode)

    print(await asyncio.to_thread(lambda: threading.current_thread().name))
    loop = asyncio.get_running_loop()
    submit = asyncio.run_coroutine_threadsafe
    print(await asyncio.to_thread(lambda: submit(asyncio.sleep(0, "back"), loop).result()))
    try:
        async with asyncio.timeout(0.03):
            await asyncio.sleep(1000)
    except TimeoutError:
        print("timed out", background.done())


asyncio.run(main())
print(asyncio.run(asyncio.sleep(0, "a second loop")))
