/** Spins in one method until a line is typed, and then in another. */
class Spin {
    static volatile boolean told;

    static long early(long x) {
        for (int i = 0; i < 99999; i++) x = x * x + i;
        return x;
    }

    static long late(long x, String[] unused) {
        for (int i = 0; i < 99999; i++) x = x * x + 3 * i;
        return x;
    }

    public static void main(String[] words) {
        Thread reader = new Thread(() -> told = new java.util.Scanner(System.in).hasNextLine());
        reader.setDaemon(true);
        reader.start();
        long x = 0;
        long end = System.nanoTime() + (long) (Double.parseDouble(words[0]) * 1e9);
        System.out.println("ready");
        while (System.nanoTime() < end) x = told ? late(x, words) : early(x);
        System.exit(x == 42 ? 1 : 0);
    }
}
