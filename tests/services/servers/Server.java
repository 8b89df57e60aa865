import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Executors;
import java.util.function.IntUnaryOperator;

/** java Server PORT: GET /NAME/N answers with what the function of that name makes of N. */
public class Server {
    static int countPrimes(int limit) {
        int found = 0;
        for (int number = 2; number < limit; number++) {
            int divisor = 2;
            while (divisor * divisor <= number && number % divisor != 0)
                divisor++;
            if (divisor * divisor > number)
                found++;
        }
        return found;
    }

    static void pause(int milliseconds) {
        try {
            Thread.sleep(milliseconds);
        } catch (InterruptedException stop) {
            throw new IllegalStateException(stop);
        }
    }

    static synchronized int updateLedger(int milliseconds) {
        pause(milliseconds);
        return milliseconds;
    }

    static final BlockingQueue<Object> POOL = new ArrayBlockingQueue<>(1, true, List.of("one"));

    static Object borrowConnection() {
        try {
            return POOL.take();
        } catch (InterruptedException stop) {
            throw new IllegalStateException(stop);
        }
    }

    static int useConnection(int milliseconds) {
        Object connection = borrowConnection();
        pause(milliseconds);
        POOL.add(connection);
        return milliseconds;
    }

    static final Map<String, IntUnaryOperator> ROUTES = Map.of(
            "primes", Server::countPrimes,
            "ledger", Server::updateLedger,
            "pool", Server::useConnection);

    public static void main(String[] words) throws IOException {
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(words[0]));
        HttpServer server = HttpServer.create(address, 0);
        server.createContext("/", exchange -> {
            String[] parts = exchange.getRequestURI().getPath().split("/");
            int result = ROUTES.get(parts[1]).applyAsInt(Integer.parseInt(parts[2]));
            byte[] body = Integer.toString(result).getBytes();
            exchange.sendResponseHeaders(200, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        server.setExecutor(Executors.newFixedThreadPool(6));
        server.start();
    }
}
