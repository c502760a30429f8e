import java.util.HashMap;
import java.util.SplittableRandom;

// Run with -Xmn128m. Each lookup also leaves garbage, as a server's requests do.
public class Table {
    static volatile Object reply;

    public static void main(String[] arguments) {
        int records = Integer.parseInt(arguments[0]), hot = Integer.parseInt(arguments[1]);
        HashMap<Integer, byte[]> table = new HashMap<>(2 * records);
        SplittableRandom random = new SplittableRandom(1);

        for (int key = 0; key < records; key++)
            table.put(key, new byte[500]);
        System.gc();
        System.out.println("ready " + (hot * 568L + records * 8L + (128L << 20)));
        for (;;)
            reply = table.get(random.nextInt(random.nextInt(100) == 0 ? records : hot)).clone();
    }
}
