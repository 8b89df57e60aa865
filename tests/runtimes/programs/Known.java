import java.util.function.LongUnaryOperator;

/** The modes that tests/runtimes/languages.py describes. */
public class Known {
    static long sink, rounds = 10000;

    static long sixty(long x) {
        for (int i = 0, n = 6 * (int) rounds; i < n; i++) x = x * x + i; // sixty
        return x;
    }

    static long thirty(long x) {
        for (int i = 0, n = 3 * (int) rounds; i < n; i++) x = x * x + i; // thirty
        return x;
    }

    static long ten(long x) {
        for (int i = 0, n = (int) rounds; i < n; i++) x = x * x + i; // ten
        return x;
    }

    static long split(long x) {
        rounds = 5000 + (rounds * 31 + 7) % 9973; // so that it cannot keep step with the samples
        return ten(thirty(sixty(x)));
    }

    static long descend(int depth, long x) {
        return depth == 1 ? sixty(x) : descend(depth - 1, x) + 1;
    }

    static long timed(long x) {
        long began = System.nanoTime();
        for (int i = 0; i < 150; i++) x = descend(30, x);
        System.out.println((System.nanoTime() - began) / 1e9);
        return x;
    }

    static long nap(long x) {
        java.util.concurrent.locks.LockSupport.parkNanos(x * 1000000);
        return x;
    }

    static void repeat(LongUnaryOperator work, long milliseconds) {
        long end = System.currentTimeMillis() + milliseconds;
        while (System.currentTimeMillis() < end) sink = work.applyAsLong(sink);
    }

    public static void main(String[] words) {
        LongUnaryOperator work =
                words[0].equals("split") ? Known::split
                : words[0].equals("deep") ? x -> descend(200, x)
                : words[0].equals("timed") ? Known::timed
                : words[0].equals("naps") ? x -> nap(10)
                : x -> nap(60000);
        if (!words[0].equals("sleep")) repeat(work, 300);
        System.out.println("ready");
        repeat(work, (long) (1000 * Double.parseDouble(words[1])));
    }
}
