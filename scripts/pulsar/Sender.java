import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.concurrent.TimeUnit;
import org.apache.pulsar.client.api.AuthenticationFactory;
import org.apache.pulsar.client.api.Producer;
import org.apache.pulsar.client.api.PulsarClient;
import org.apache.pulsar.client.api.transaction.Transaction;

/**
 * Sends what Pulsar's web service cannot: batches, transactions and nulls. Each line of its input is `send`, a topic, a key and a
 * value, with tabs between them, or else `begin`, `commit`, `abort`, `leave` or `flush`. It answers a flush with a line.
 */
public class Sender {
  public static void main(String[] args) throws Exception {
    var client = PulsarClient.builder().serviceUrl(args[0]).authentication(AuthenticationFactory.token(System.getenv("TOKEN"))).enableTransaction(true).build();
    var producers = new HashMap<String, Producer<byte[]>>();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    Transaction transaction = null;
    for (String line; (line = input.readLine()) != null; ) {
      var words = line.split("\t", -1);
      if (words[0].equals("send")) {
        if (!producers.containsKey(words[1]))
          producers.put(words[1], client.newProducer().topic(words[1]).sendTimeout(0, TimeUnit.SECONDS).blockIfQueueFull(true).batchingMaxPublishDelay(1, TimeUnit.HOURS).batchingMaxMessages(100).create());
        var producer = producers.get(words[1]);
        var message = transaction == null ? producer.newMessage() : producer.newMessage(transaction);
        message.key(words[2]).value(words[3].equals("null") ? null : words[3].getBytes(StandardCharsets.UTF_8));
        var sent = message.sendAsync();
        // A transaction's first message waits for the topic to join it, so a flush could come before it.
        while (transaction != null && !sent.isDone()) producer.flush();
        continue;
      }
      for (var producer : producers.values()) producer.flush();
      if (words[0].equals("commit")) transaction.commit().get();
      if (words[0].equals("abort")) transaction.abort().get();
      transaction = words[0].equals("begin") ? client.newTransaction().withTransactionTimeout(1, TimeUnit.HOURS).build().get() : null;
      if (!words[0].equals("flush")) continue;
      for (var producer : producers.values()) producer.close();
      producers.clear();
      System.out.println("flushed");
    }
    System.exit(0);
  }
}
