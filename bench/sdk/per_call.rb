# Sends COUNT messages that end with the text of FILE, and prints each call's nanoseconds.

require 'chatpipe'

def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

client = Chatpipe::Client.new('bench')
log = File.read(ARGV[1], encoding: 'UTF-8')
times = Array.new(Integer(ARGV[0])) do |number|
  text = "message #{number} from Ruby#{log}"
  start = now
  receipt = client.inject(Chatpipe::Message.new(text: text))
  (now - start).tap { raise 'not accepted' unless receipt.status == Chatpipe::Status::ACCEPTED }
end
puts times
