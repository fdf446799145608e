// Sends COUNT messages that end with the text of FILE, and prints each call's nanoseconds.

import chatpipe.Client
import chatpipe.Message
import chatpipe.Status
import java.io.File

fun main(args: Array<String>) = Client("bench").use { client ->
    val log = File(args[1]).readText()
    val times = LongArray(args[0].toInt()) { number ->
        val text = "message $number from Kotlin$log"
        val start = System.nanoTime()
        val receipt = client.inject(Message(text))
        (System.nanoTime() - start).also { check(receipt.status == Status.ACCEPTED) }
    }
    println(times.joinToString("\n"))
}
