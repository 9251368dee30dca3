<topics><topic number="q1"><query>data engineer</query></topic></topics>
