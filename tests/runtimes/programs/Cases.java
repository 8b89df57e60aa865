import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/** Cases MODE SECONDS: what is particular to the JVM. */
public class Cases {
    static long sink;
    static Object litter;

    /** Small enough to be inlined. */
    static long stir(long x) {
        for (int i = 0; i < 20000; i++) x = x * x + i; // stir
        return x;
    }

    static long between(long x) {
        return stir(x) + 1;
    }

    static long inlining(long x) {
        for (int i = 0; i < 10; i++) x = between(x);
        return x;
    }

    /** Its copies differ only in their names, so they take each other's addresses. */
    public static class Job0x00000 implements LongUnaryOperator {
        public long applyAsLong(long x) {
            for (int i = 0; i < 3000; i++) x = x * x + i;
            return x;
        }
    }

    static class Loader extends ClassLoader {
        LongUnaryOperator copy(String model, String name) throws Exception {
            byte[] bytes = model.replace("Job0x00000", name).getBytes(StandardCharsets.ISO_8859_1);
            Class<?> job = defineClass(null, bytes, 0, bytes.length);
            return (LongUnaryOperator) job.getConstructor().newInstance();
        }
    }

    static void even(LongUnaryOperator job) {
        for (int i = 0; i < 1500; i++) sink = job.applyAsLong(sink);
    }

    static void odd(LongUnaryOperator job) {
        for (int i = 0; i < 1500; i++) sink = job.applyAsLong(sink);
    }

    static void churn(int round) throws Exception {
        byte[] bytes = Cases.class.getResourceAsStream("Cases$Job0x00000.class").readAllBytes();
        String name = String.format("Job%dx%05d", round % 2, round);
        var job = new Loader().copy(new String(bytes, StandardCharsets.ISO_8859_1), name);
        if (round % 2 == 0) even(job);
        else odd(job);
        job = null;
        litter = new long[100000];
        System.gc();
    }

    public static void reflected() {
        for (int i = 0; i < 50; i++) sink = stir(sink);
    }

    static void descend(int depth, Runnable last) {
        if (depth > 0) descend(depth - 1, last);
        else last.run();
        sink++;
    }

    static void parkAndStir() {
        LockSupport.parkNanos(10000);
        for (int i = 0; i < 60; i++) sink = stir(sink);
    }

    static void request() {
        descend(150, Cases::parkAndStir);
    }

    static void forever() {
        for (long x = 3; x != 2; ) x |= stir(x);
    }

    static void once(String mode, int round) throws Exception {
        if (mode.equals("inlining")) sink = inlining(sink);
        if (mode.equals("churn")) churn(round);
        if (mode.equals("reflection")) Cases.class.getMethod("reflected").invoke(null);
        if (mode.equals("virtual")) {
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            ((Thread) start.invoke(null, (Runnable) Cases::request)).join();
        }
    }

    public static void main(String[] words) throws Exception {
        long began = System.currentTimeMillis();
        int round = 0;
        while (System.currentTimeMillis() < began + 400) once(words[0], round++);
        System.out.println("ready");
        if (words[0].equals("forever")) descend(50, Cases::forever);
        while (System.currentTimeMillis() < began + 1000 * Long.parseLong(words[1]))
            once(words[0], round++);
    }
}
