// Sends COUNT messages on one client and prints each call's nanoseconds.

import chatpipe.Client
import chatpipe.Message
import chatpipe.Status

fun main(args: Array<String>) = Client("bench").use { client ->
    val times = LongArray(args[0].toInt()) { number ->
        val text = "message $number from Kotlin"
        val start = System.nanoTime()
        val receipt = client.inject(Message(text))
        (System.nanoTime() - start).also { check(receipt.status == Status.ACCEPTED) }
    }
    println(times.joinToString("\n"))
}
